export default [
  {
    name: "roll_die",
    description: "Roll one die.",
    readOnly: true,
    parameters: { type: "object", properties: { sides: { type: "integer", minimum: 2 } }, required: ["sides"] },
    run: ({ sides }: { sides: number }) => ({ rolled: 1 + Math.floor(Math.random() * sides) }),
  },
];
