const hotels = [
  { city: /上海|shanghai/i, hotel: "浦江云栖酒店", standard: 487, king: 563, suite: 1129 },
  { city: /成都|chengdu/i, hotel: "锦里望江酒店", standard: 339, king: 397, suite: 811 },
  { city: /深圳|shenzhen/i, hotel: "南山海岸酒店", standard: 451, king: 529, suite: 1063 },
  { city: /西安|xi.?an/i, hotel: "长安驿酒店", standard: 293, king: 347, suite: 709 },
];

interface Stay {
  city: string;
  nights: number;
  room_type?: "standard" | "king" | "suite";
}

export default [
  {
    name: "quote_hotel",
    description: "查询协议酒店的住宿总价。",
    readOnly: true,
    parameters: {
      type: "object",
      properties: {
        city: { type: "string", description: "城市" },
        nights: { type: "integer", minimum: 1, description: "住几晚" },
        room_type: { type: "string", enum: ["standard", "king", "suite"], description: "标准间（默认）、大床房、套房" },
      },
      required: ["city", "nights"],
    },
    run({ city, nights, room_type = "standard" }: Stay): object {
      const found = hotels.find((hotel) => hotel.city.test(city));
      if (!found) throw new Error(`“${city}”没有协议酒店。可选城市：上海、成都、深圳、西安。`);
      return { hotel: found.hotel, room_type, nights, total_cny: found[room_type] * nights };
    },
  },
];
