/** The nodes beneath `root`, each with the lines that lead to it. A node's children are shown once. */
export function treeRows<Node>(root: Node, childrenOf: (node: Node) => Node[]): { branch: string; node: Node }[] {
  const opened = new Set<Node>();
  const beneath = (parent: Node, indent: string): { branch: string; node: Node }[] => {
    if (opened.has(parent)) return [];
    opened.add(parent);
    return childrenOf(parent).flatMap((node, index, { length }) => {
      const isLast = index === length - 1;
      return [
        { branch: `${indent}${isLast ? "└─" : "├─"} `, node },
        ...beneath(node, indent + (isLast ? "   " : "│  ")),
      ];
    });
  };
  return beneath(root, "");
}
