import { openCatalog } from "skillgate";

const catalog = await openCatalog();
const matches = await catalog.search("will it rain tomorrow", { limit: 5 });
console.log(matches.map(({ name }) => name));
await catalog.close();
