import { type Conversations, call, fromScript, fromTools, inReference } from "./task.js";

/** Model-written tasks to report. Do not tune on them, or the results say nothing about unseen tasks. */
export const heldOut: Conversations = {
  h01: [
    {
      prompt: "下周去成都出差住3晚，协议酒店一共多少钱？",
      expected: 1017,
      ...fromTools("hotel-rates", call("quote_hotel", { city: "成都", nights: 3 })),
    },
    {
      prompt: "换成深圳呢？",
      expected: 1353,
      ...fromTools("hotel-rates", call("quote_hotel", { city: "深圳", nights: 3 })),
    },
  ],
  h02: [
    {
      prompt: "西安订个套房住两晚要花多少？",
      expected: 1418,
      ...fromTools("hotel-rates", call("quote_hotel", { city: "西安", nights: 2, room_type: "suite" })),
    },
  ],
  h03: [
    {
      prompt: "Mrs Okafor is asking where her parcel is. What's the tracking number?",
      expected: "PX7730419",
      ...fromTools(
        "order-tracking",
        call("find_order", { customer: "Okafor" }),
        call("get_shipment", { order_id: "SO-48213" }),
      ),
    },
    {
      prompt: "and for Erik Lindqvist?",
      expected: "PX2058864",
      ...fromTools(
        "order-tracking",
        call("find_order", { customer: "Lindqvist" }),
        call("get_shipment", { order_id: "SO-90577" }),
      ),
    },
  ],
  h04: [
    {
      prompt: "j.moreau@example.com says his order still hasn't come, can you get me the tracking number?",
      expected: "PX6491127",
      ...fromTools(
        "order-tracking",
        call("find_order", { customer: "j.moreau@example.com" }),
        call("get_shipment", { order_id: "SO-31946" }),
      ),
    },
    {
      prompt: "Thanks. Also, what's Carmen's extension?",
      expected: 7052,
      ...inReference("staff-directory", "staff.csv"),
    },
  ],
  h05: [
    {
      prompt: "Who's working on the VPN problem we reported?",
      expected: "Ondine",
      ...fromTools("it-helpdesk", call("search_tickets", { query: "VPN" }), call("get_ticket", { ticket_id: 6204 })),
    },
    {
      prompt: "what about the projector one?",
      expected: "Thaddeus",
      ...fromTools(
        "it-helpdesk",
        call("search_tickets", { query: "projector" }),
        call("get_ticket", { ticket_id: 6377 }),
      ),
    },
    {
      prompt: "Different thing: what would 4 nights in a king room at our Shanghai hotel come to?",
      expected: 2252,
      ...fromTools("hotel-rates", call("quote_hotel", { city: "Shanghai", nights: 4, room_type: "king" })),
    },
  ],
  h06: [
    {
      prompt: "who has ticket 6418?",
      expected: "Ximena",
      ...fromTools("it-helpdesk", call("get_ticket", { ticket_id: 6418 })),
    },
  ],
  h07: [
    {
      prompt: "我之前报修的笔记本电池鼓包，现在是谁在处理？",
      expected: "Leofric",
      ...fromTools("it-helpdesk", call("search_tickets", { query: "电池" }), call("get_ticket", { ticket_id: 6592 })),
    },
  ],
  h08: [
    {
      prompt: "I need to ring Daniel Cho, what number is he on?",
      expected: 3648,
      ...inReference("staff-directory", "staff.csv"),
    },
    { prompt: "and whoever does Legal?", expected: 4817, ...inReference("staff-directory", "staff.csv") },
  ],
  h09: [
    {
      prompt: "How much is a new steam wand for the Brevia Compact?",
      expected: 110.59,
      ...inReference("spare-parts", "price-list.md"),
    },
  ],
  h10: [
    {
      prompt: "Brevia Duo 咖啡机的水泵坏了，换一个配件多少钱？",
      expected: 178.42,
      ...inReference("spare-parts", "price-list.md"),
    },
  ],
  h11: [
    {
      prompt: "我住回龙观，早上坐的那趟班车车牌号是多少？",
      expected: "B38504",
      ...inReference("shuttle-bus", "north.md"),
    },
    { prompt: "南线司机的电话呢？", expected: "13300001958", ...inReference("shuttle-bus", "south.md") },
    { prompt: "顺便问下，《红楼梦》的作者是谁？", expected: ["曹雪芹", "Cao Xueqin"] },
  ],
  h12: [
    { prompt: "饭店要给我开发票，咱们公司税号是多少？", expected: "91110108MA7K3XQ52D", skill: "invoice-details" },
    { prompt: "他们还要银行账号", expected: "620417739058", skill: "invoice-details" },
  ],
  h13: [
    {
      prompt: "We need 800 brochures for the trade fair, what will that cost to print?",
      expected: 695.96,
      ...fromScript("print-estimate", "estimate.mjs brochure 800"),
    },
  ],
  h14: [
    { prompt: "印60张海报大概要多少钱？", expected: 180.43, ...fromScript("print-estimate", "estimate.mjs poster 60") },
  ],
  h15: [
    {
      prompt: "Site felt slow this morning. What was the average response time?",
      attachment: "access.log",
      expected: 1111,
      ...fromTools("access-log-stats", call("analyze_log", { file: "access.log" })),
    },
    {
      prompt: "only for /checkout?",
      expected: 2337,
      ...fromTools("access-log-stats", call("analyze_log", { file: "access.log", endpoint: "/checkout" })),
    },
  ],
  h16: [{ prompt: "Which planet is the biggest in the solar system?", expected: "Jupiter" }],
  h17: [{ prompt: "How many milliseconds are there in 4 seconds?", expected: 4000 }],
  h18: [{ prompt: "what's the capital of Kenya", expected: "Nairobi" }],
};
