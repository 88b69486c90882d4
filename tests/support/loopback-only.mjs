import { Server } from "node:net";

// server-everything would listen on every interface.
const { listen } = Server.prototype;
Server.prototype.listen = function (port, callback) {
  return listen.call(this, Number(port), "127.0.0.1", callback);
};
