import { type Conversations, call, fromScript, fromTools, inReference } from "./task.js";

/** Model-written tasks to tune on. Report the results of the held-out half, which targets the other skills. */
export const tuning: Conversations = {
  "parcel-follow-up": [
    {
      prompt: "How much would it cost to send a 3 kg parcel to Japan?",
      expected: 41.86,
      ...fromTools("shipping-quote", call("get_shipping_quote", { country: "Japan", weight_kg: 3 })),
    },
    {
      prompt: "and to Norway?",
      expected: 21.22,
      ...fromTools("shipping-quote", call("get_shipping_quote", { country: "Norway", weight_kg: 3 })),
    },
  ],
  "parcel-express-zh": [
    {
      prompt: "寄一个2.5公斤的包裹到巴西，要最快的，运费多少？",
      expected: 81.35,
      ...fromTools(
        "shipping-quote",
        call("get_shipping_quote", { country: "巴西", weight_kg: 2.5, service: "express" }),
      ),
    },
  ],
  "points-follow-up-zh": [
    {
      prompt: "帮我看下王丽华还有多少积分",
      expected: 18427,
      ...fromTools(
        "member-points",
        call("find_member", { keyword: "王丽华" }),
        call("get_points", { member_id: "M-70418" }),
      ),
    },
    {
      prompt: "那陈建国呢？",
      expected: 6093,
      ...fromTools(
        "member-points",
        call("find_member", { keyword: "陈建国" }),
        call("get_points", { member_id: "M-29653" }),
      ),
    },
  ],
  "points-then-lunch-zh": [
    {
      prompt: "手机号13700005529的顾客想知道自己攒了多少分",
      expected: 32758,
      ...fromTools(
        "member-points",
        call("find_member", { keyword: "13700005529" }),
        call("get_points", { member_id: "M-51807" }),
      ),
    },
    { prompt: "对了，食堂的酸菜鱼套餐多少钱？", expected: 23.9, ...inReference("canteen-menu", "menu.md") },
  ],
  "stock-then-parcel": [
    {
      prompt: "How many mesh office chairs do we have left?",
      expected: 5873,
      ...fromTools(
        "warehouse-stock",
        call("search_products", { query: "chair" }),
        call("get_stock", { sku: "CH-5530" }),
      ),
    },
    {
      prompt: "what about floor lamps, just in Leeds?",
      expected: 1786,
      ...fromTools(
        "warehouse-stock",
        call("search_products", { query: "lamp" }),
        call("get_stock", { sku: "LT-8047", warehouse: "leeds" }),
      ),
    },
    {
      prompt: "OK. A customer in Australia wants one, the box is 5 kg. What's the postage?",
      expected: 70.26,
      ...fromTools("shipping-quote", call("get_shipping_quote", { country: "Australia", weight_kg: 5 })),
    },
  ],
  "stock-by-sku": [
    {
      prompt: "units of FN-2291 in Rotterdam?",
      expected: 935,
      ...fromTools("warehouse-stock", call("get_stock", { sku: "FN-2291", warehouse: "rotterdam" })),
    },
  ],
  "stock-zh": [
    {
      prompt: "无线键盘现在一共还有多少库存？",
      expected: 7468,
      ...fromTools(
        "warehouse-stock",
        call("search_products", { query: "键盘" }),
        call("get_stock", { sku: "KB-1178" }),
      ),
    },
  ],
  "lunch-follow-up-zh": [
    { prompt: "中午想在食堂吃红烧牛肉面，多少钱一碗？", expected: 17.6, ...inReference("canteen-menu", "menu.md") },
    { prompt: "水饺呢", expected: 13.7, ...inReference("canteen-menu", "menu.md") },
  ],
  printer: [
    {
      prompt: "The printer upstairs is showing E440. What PIN do I need to reset it?",
      expected: 86414,
      ...inReference("printer-troubleshooting", "error-codes.md"),
    },
  ],
  "printer-zh": [
    {
      prompt: "打印机报错E626，复位密码是多少？",
      expected: 25439,
      ...inReference("printer-troubleshooting", "error-codes.md"),
    },
  ],
  "trip-then-fact": [
    {
      prompt: "I'm in Lisbon for work next week, how much can I claim for meals per day?",
      expected: 53.7,
      ...inReference("travel-policy", "europe.md"),
    },
    {
      prompt: "And what's the most I can spend on a hotel night in Tokyo?",
      expected: 27350,
      ...inReference("travel-policy", "asia-pacific.md"),
    },
    { prompt: "Unrelated, but what's the capital of Canada?", expected: "Ottawa" },
  ],
  "guest-follow-up": [
    {
      prompt: "I have a client coming in at 2, what's the wifi password for guests?",
      expected: "maple-otter-5186",
      skill: "office-visitors",
    },
    { prompt: "she's driving, is there a code for the car park?", expected: 73094, skill: "office-visitors" },
  ],
  voucher: [
    {
      prompt: "Order 58213 arrived broken. Can you make a 25 euro voucher for the customer?",
      expected: "GV-662282",
      ...fromScript("gift-voucher", "voucher.mjs 58213 25"),
    },
  ],
  "voucher-zh": [
    {
      prompt: "订单77406送晚了，给客户生成一张40欧元的代金券",
      expected: "GV-38EC87",
      ...fromScript("gift-voucher", "voucher.mjs 77406 40"),
    },
  ],
  "hours-follow-up": [
    {
      prompt: "How many hours did the team work in total?",
      attachment: "march-timesheet.csv",
      expected: 184.65,
      ...fromTools("timesheet-hours", call("sum_hours", { path: "march-timesheet.csv" })),
    },
    {
      prompt: "just Priya?",
      expected: 58.35,
      ...fromTools("timesheet-hours", call("sum_hours", { path: "march-timesheet.csv", person: "Priya" })),
    },
  ],
  "fact-author": [{ prompt: "Who wrote Pride and Prejudice?", expected: "Austen" }],
  "fact-near-parcel": [{ prompt: "How many grams are there in 3 kg?", expected: 3000 }],
  "fact-zh": [{ prompt: "《静夜思》是谁写的？", expected: ["李白", "Li Bai"] }],
};
