const countries = [
  { names: ["jp", "japan", "日本"], base: 21.37, perKg: 6.83, days: 6 },
  { names: ["ca", "canada", "加拿大"], base: 18.59, perKg: 5.47, days: 7 },
  { names: ["br", "brazil", "巴西"], base: 27.13, perKg: 8.29, days: 11 },
  { names: ["au", "australia", "澳大利亚"], base: 24.71, perKg: 9.11, days: 9 },
  { names: ["no", "norway", "挪威"], base: 12.43, perKg: 2.93, days: 4 },
];
const services = {
  economy: { price: 0.8, time: 2 },
  standard: { price: 1, time: 1 },
  express: { price: 1.7, time: 0.4 },
};

interface Parcel {
  country: string;
  weight_kg: number;
  service?: keyof typeof services;
}

export default [
  {
    name: "get_shipping_quote",
    description: "Quote the price and transit time for one parcel.",
    readOnly: true,
    parameters: {
      type: "object",
      properties: {
        country: { type: "string", description: "Destination country, by name or ISO code" },
        weight_kg: { type: "number", minimum: 0.01, maximum: 30 },
        service: { type: "string", enum: Object.keys(services), description: "Defaults to standard" },
      },
      required: ["country", "weight_kg"],
    },
    run({ country, weight_kg, service = "standard" }: Parcel): object {
      const rate = countries.find(({ names }) => names.includes(country.trim().toLowerCase()));
      if (!rate) throw new Error(`No rate for "${country}". We ship to Japan, Canada, Brazil, Australia and Norway.`);
      const { price, time } = services[service];
      const price_eur = Number(((rate.base + rate.perKg * weight_kg) * price).toFixed(2));
      return { country, weight_kg, service, price_eur, transit_days: Math.ceil(rate.days * time) };
    },
  },
];
