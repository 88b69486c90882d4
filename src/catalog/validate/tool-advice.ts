import { type AnyNode, parse } from "acorn";
import { simple } from "acorn-walk";
import { createJiti } from "jiti";

const MAX_PARAMETERS = 5;

interface ToolShape {
  name: string;
  parameterCount: number;
}

/** Warns of tools that have more parameters than a model handles well. */
export function adviceOnTools(module: { path: string; source: string }): string[] {
  return toolShapes(module).flatMap(({ name, parameterCount: count }) => {
    if (count <= MAX_PARAMETERS) return [];
    return `The tool "${name}" has ${count} parameters. Models do better with at most ${MAX_PARAMETERS}.`;
  });
}

/** The tools that a module spells out as literals. It is read, never run: a skill may be checked before it is trusted. */
function toolShapes({ path, source }: { path: string; source: string }): ToolShape[] {
  const code = createJiti(import.meta.url, { fsCache: false }).transform({
    source,
    filename: path,
    ts: true,
    async: true,
  });
  const program = parse(code, { ecmaVersion: "latest", allowAwaitOutsideFunction: true });
  const constants = new Map<string, AnyNode>();
  simple(program, {
    VariableDeclarator: ({ id, init }) => id.type === "Identifier" && init && constants.set(id.name, init),
  });
  const field = (node: AnyNode | undefined, name: string): AnyNode | undefined => {
    const isNamed = (key: AnyNode): boolean => ("name" in key ? key.name : "value" in key && key.value) === name;
    const properties = node?.type === "ObjectExpression" ? node.properties : [];
    const [value] = properties.flatMap((property) =>
      property.type === "Property" && isNamed(property.key) ? [property.value] : [],
    );
    return value?.type === "Identifier" ? constants.get(value.name) : value;
  };

  const shapes: ToolShape[] = [];
  simple(program, {
    ObjectExpression(tool) {
      const [name, parameters] = [field(tool, "name"), field(tool, "parameters")];
      const fields = field(parameters, "properties") ?? zodFields(parameters);
      if (name?.type === "Literal" && fields?.type === "ObjectExpression") {
        shapes.push({ name: String(name.value), parameterCount: fields.properties.length });
      }
    },
  });
  return shapes;
}

/** The argument of the first call in a chain such as `z.object({ … }).strict()`. */
function zodFields(node: AnyNode | undefined): AnyNode | undefined {
  if (node?.type === "MemberExpression") return zodFields(node.object);
  return node?.type === "CallExpression" ? (zodFields(node.callee) ?? node.arguments[0]) : undefined;
}
