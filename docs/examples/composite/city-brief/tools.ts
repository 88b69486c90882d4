import type { LocalTool } from "skillgate";

export default [
  {
    name: "city_brief",
    description: "Get a city's weather and coordinates.",
    readOnly: true,
    parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
    async run({ city }, { call }) {
      const [weather, geo] = await Promise.all([call("weather_query", { city }), call("maps_geo", { address: city })]);
      return { weather, geo };
    },
  },
] satisfies LocalTool<{ city: string }>[];
