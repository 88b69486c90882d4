const products = {
  flyer: { setUp: 23.17, each: 0.137 },
  poster: { setUp: 41.83, each: 2.31 },
  brochure: { setUp: 67.29, each: 0.893 },
};
const [name = "", copies = ""] = process.argv.slice(2);
const product = products[name.replace(/s$/, "")];
if (!product || !/^\d+$/.test(copies)) {
  console.error("Usage: estimate.mjs <flyer|poster|brochure> <copies>");
  process.exit(2);
}
const discount = Number(copies) >= 500 ? 0.88 : 1;
console.log(`${copies} x ${name}: ${(product.setUp + product.each * Number(copies) * discount).toFixed(2)} EUR`);
