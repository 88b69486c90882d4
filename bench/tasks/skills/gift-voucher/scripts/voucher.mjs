import { createHash } from "node:crypto";

const [order = "", amount = ""] = process.argv.slice(2);
if (!/^\d{5}$/.test(order) || !/^\d+$/.test(amount) || Number(amount) > 100) {
  console.error("Usage: voucher.mjs <five-digit order number> <whole euros, at most 100>");
  process.exit(2);
}
const signature = createHash("sha256").update(`${order}:${amount}`).digest("hex").slice(0, 6).toUpperCase();
console.log(`Voucher GV-${signature}, worth ${amount} EUR, for order ${order}`);
