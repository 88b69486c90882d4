export const style = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --text: #1b2029; --muted: #5b6472; --line: #e0e4ea; --track: #eceff3;
  --first: #3d6fdb; --second: #e0932f; --good: #17784a; --bad: #c22f35; --warn: #946000;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111419; --card: #1a1e26; --text: #e5e8ee; --muted: #9aa4b3; --line: #2d333f; --track: #252b35;
    --first: #6c98f5; --second: #e8ab58; --good: #58c890; --bad: #ff8488; --warn: #e8b958;
  }
}
* { each-sizing: border-each; }
body {
  max-width: 72rem; margin: 0 auto; padding: 2rem clamp(.6rem, 3vw, 2rem);
  background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 15px/1.5 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
}
h1 { margin: 0; font-size: 1.7rem; }
h2 { margin: 0; font-size: 1.1rem; }
h3 { margin: 1rem 0 .4rem; font-size: .95rem; }
p { margin: .2rem 0 .8rem; }
small, .note, dt, thead th { color: var(--muted); font-size: .85rem; font-weight: 400; }
.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); }
section, .tiles div { min-width: 0; padding: 1rem; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
main, .pair, .tiles { display: grid; gap: 1rem; margin: 0; }
main { grid-template-columns: minmax(0, 1fr); }
.pair { grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); }
.tiles { grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)); }
.tiles dd { margin: 0; font-size: 1.7rem; font-weight: 600; line-height: 1.25; }
.tiles small, td small { display: block; }

.scroll { max-height: 34rem; overflow: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .4rem .5rem; text-align: right; white-space: nowrap; border-top: 1px solid var(--line); }
thead th { position: sticky; top: 0; background: var(--card); border: 0; white-space: normal; overflow-wrap: normal; vertical-align: bottom; }
td.text, th.text { min-width: min(11rem, 38vw); text-align: left; white-space: normal; }
.version { padding-left: 1rem; color: var(--muted); font-size: .85rem; }
.names { display: flex; flex-wrap: wrap; gap: .4rem; margin: 0; padding: 0; list-style: none; }
.names li { padding: .1rem .6rem; background: var(--track); border-radius: .8rem; }

.meter { width: clamp(3.5rem, 9vw, 7rem); height: 14px; margin-left: .5rem; vertical-align: -2px; }
.track { fill: var(--track); } .first { fill: var(--first); } .second { fill: var(--second); } .interval { fill: var(--text); }
figure { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .2rem .5rem; margin: 0; color: var(--muted); font-size: .8rem; }
.plot { width: 100%; height: 10rem; } .plot line { stroke: var(--line); }
.x, .y { display: flex; justify-content: space-between; white-space: nowrap; }
.y { flex-direction: column; margin: -.6em 0; text-align: right; }
.x, figcaption { grid-column: 2; } .x.few { justify-content: space-around; }
figcaption { text-align: center; } figcaption svg { width: .7rem; height: .7rem; margin: 0 .3rem 0 .8rem; }

details { padding: .6rem 0; border-top: 1px solid var(--line); }
summary { cursor: pointer; }
.tag { padding: 0 .45rem; border: 1px solid; border-radius: .7rem; font-size: .78rem; white-space: nowrap; }
.steps { margin: .6rem 0; padding: 0; list-style: none; }
.steps li { display: grid; grid-template-columns: 6rem minmax(0, 1fr); gap: 0 .6rem; padding: .35rem .7rem; border-left: 3px solid var(--line); }
.steps li.failed { border-color: var(--bad); background: color-mix(in srgb, var(--bad) 7%, transparent); }
pre { max-height: 18rem; margin: 0; overflow: auto; white-space: pre-wrap; font: inherit; }
pre.code { font: .82rem/1.5 ui-monospace, Consolas, "Microsoft YaHei", monospace; }
@media (max-width: 36rem) { .steps li { grid-template-columns: minmax(0, 1fr); } section { padding: .8rem .6rem; } .tiles div:first-child { grid-column: 1 / -1; } }
`;
