const orders = [
  { id: "SO-48213", customer: /okafor/i, item: "Floor lamp", tracking: "PX7730419", status: "In transit" },
  { id: "SO-90577", customer: /lindqvist/i, item: "Bookshelf", tracking: "PX2058864", status: "Held at customs" },
  { id: "SO-31946", customer: /moreau/i, item: "Desk mat", tracking: "PX6491127", status: "Out for delivery" },
];

export default [
  {
    name: "find_order",
    description: "Find a customer's most recent order.",
    readOnly: true,
    parameters: {
      type: "object",
      properties: { customer: { type: "string", description: "Name or email address" } },
      required: ["customer"],
    },
    run({ customer }: { customer: string }): object {
      const order = orders.find((order) => order.customer.test(customer));
      if (!order) throw new Error(`No orders for "${customer}". Try their surname or email address.`);
      return { order_id: order.id, item: order.item };
    },
  },
  {
    name: "get_shipment",
    description: "Get the shipping details of an order.",
    readOnly: true,
    parameters: { type: "object", properties: { order_id: { type: "string" } }, required: ["order_id"] },
    run({ order_id }: { order_id: string }): object {
      const order = orders.find(({ id }) => id === order_id.toUpperCase());
      if (!order) throw new Error(`There is no order "${order_id}". Get the ID from find_order.`);
      return { order_id, courier: "Parcelex", tracking_number: order.tracking, status: order.status };
    },
  },
];
