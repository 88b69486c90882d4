import { type Document, isAlias, isCollection, isMap, visit } from "yaml";
import { isRecord } from "../../util/json.js";
import { LineError, lineAt } from "../parse/problem.js";
import { type Fields, parseYaml, repeatedKeys } from "../parse/yaml-document.js";

const unprintable = /[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

/** Reads the subset of YAML that the reference validator accepts (StrictYAML), and throws on the rest. */
export function readStrictYaml(yaml: string): Fields {
  const document = parseYaml(yaml);
  const [fault] = faultsOf(document, yaml).sort((a, b) => a.offset - b.offset);
  if (fault) throw new LineError(lineAt(yaml, Math.min(fault.offset, yaml.length - 1)), fault.cause);
  const fields: unknown = document.toJS();
  if (!isRecord(fields)) throw new LineError(1, 'The front matter must be "key: value" lines.');
  return fields;
}

function faultsOf(document: Document, yaml: string): { offset: number; cause: string }[] {
  const [error] = document.errors;
  if (error) return [{ offset: error.pos[0], cause: `The front matter is not valid YAML: ${error.message}.` }];
  const faults = repeatedKeys(document).map(({ key, offset }) => ({ offset, cause: `"${key}" is set twice.` }));
  const control = yaml.search(unprintable);
  if (control >= 0) faults.push({ offset: control, cause: "YAML allows no control characters." });
  visit(document, {
    Node(_, node): void {
      const refuse = (what: string, offset = node.range?.[0] ?? 0): void => {
        faults.push({ offset, cause: `The specification's validator refuses ${what}.` });
      };
      if (isAlias(node) || node.anchor || node.tag) refuse("YAML anchors, aliases and tags. Write the value out");
      else if (isCollection(node) && node.flow) refuse("[…] and {…}. Write one entry a line, or quote the value");
      else if (isMap(node)) {
        const starts = node.items.flatMap(({ value }) => (isMap(value) && !value.flow ? (value.range?.[0] ?? 0) : []));
        const columns = starts.map((start) => start - yaml.lastIndexOf("\n", start));
        const odd = columns.findIndex((column) => column !== columns[0]);
        if (odd >= 0) refuse("neighbouring mappings that are indented differently", starts[odd]);
      }
    },
  });
  return faults;
}
