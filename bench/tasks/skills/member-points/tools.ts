const members = [
  { id: "M-70418", name: "王丽华", phone: "13800002716", points: 18427, level: "金卡" },
  { id: "M-29653", name: "陈建国", phone: "13900008841", points: 6093, level: "银卡" },
  { id: "M-51807", name: "赵敏", phone: "13700005529", points: 32758, level: "钻石卡" },
];

export default [
  {
    name: "find_member",
    description: "按姓名或手机号查找会员，返回会员号。",
    readOnly: true,
    parameters: {
      type: "object",
      properties: { keyword: { type: "string", description: "姓名或手机号" } },
      required: ["keyword"],
    },
    run({ keyword }: { keyword: string }): object {
      const member = members.find(({ name, phone }) => keyword.includes(name) || keyword.includes(phone));
      if (!member) throw new Error(`没有找到会员“${keyword}”，请提供完整的姓名或 11 位手机号。`);
      return { member_id: member.id, name: member.name };
    },
  },
  {
    name: "get_points",
    description: "查询会员的积分余额和等级。",
    readOnly: true,
    parameters: {
      type: "object",
      properties: { member_id: { type: "string", description: "会员号" } },
      required: ["member_id"],
    },
    run({ member_id }: { member_id: string }): object {
      const member = members.find(({ id }) => id === member_id.toUpperCase());
      if (!member) throw new Error(`会员号“${member_id}”不存在，可以先用 find_member 查询。`);
      return { name: member.name, points: member.points, level: member.level };
    },
  },
];
