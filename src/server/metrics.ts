import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { AgentEvent } from "../telemetry/events.js";

/** Prometheus metrics of this replica. */
export class Metrics {
  readonly registry = new Registry();
  readonly #loads = this.#counter("skill_loads_total", "Skills loaded", ["skill"]);
  readonly #tokens = this.#counter("model_tokens_total", "Tokens sent and received", ["direction"]);
  readonly #calls = this.#histogram("tool_call_seconds", "Tool calls", ["skill", "tool", "outcome"]);
  readonly #runs = this.#histogram("run_seconds", "Runs that ended here", ["status"]);

  constructor(activeRuns: () => number) {
    new Gauge({
      name: "skillgate_runs_active",
      help: "Runs in hand",
      registers: [this.registry],
      collect(): void {
        this.set(activeRuns());
      },
    });
    collectDefaultMetrics({ register: this.registry });
  }

  countEvent(event: AgentEvent): void {
    if (event.type === "skill_loaded") this.#loads.inc({ skill: event.skill });
    if (event.type === "model_finished") {
      this.#tokens.inc({ direction: "input" }, event.inputTokens);
      this.#tokens.inc({ direction: "output" }, event.outputTokens);
    }
    if (event.type === "tool_finished") {
      // A model can make up any number of names, and each would be a series of its own.
      const tool = event.outcome === "invalid" && !event.skill ? "(not bound)" : event.tool;
      this.#calls.observe(
        { skill: event.skill ?? "", tool, outcome: event.ok ? "ok" : "failed" },
        event.milliseconds / 1000,
      );
    }
  }

  countRun(status: string, seconds: number): void {
    this.#runs.observe({ status }, seconds);
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `skillgate_${name}`, help, labelNames, registers: [this.registry] });
  }

  #histogram(name: string, help: string, labelNames: string[]): Histogram {
    return new Histogram({
      name: `skillgate_${name}`,
      help,
      labelNames,
      buckets: [0.01, 0.1, 0.5, 2, 10, 60, 300],
      registers: [this.registry],
    });
  }
}
