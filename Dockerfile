# One replica of `skillgate serve`. See docs/deploy.md.
FROM node:22-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build
# Keep the server's optional packages at their locked versions. Drop the development tools and the local-model binaries.
RUN npm pkg delete devDependencies peerDependenciesMeta peerDependencies.node-llama-cpp peerDependencies.langchain \
  && npm prune --ignore-scripts \
  && npm rebuild better-sqlite3

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates python3 \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node /data
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY skills skills
ENV NODE_ENV=production SKILLGATE_HOME=/data SKILLGATE_EMBEDDINGS=off
USER node
EXPOSE 2024
HEALTHCHECK --interval=10s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:2024/ok?check_db=1').then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["node", "dist/cli/main.js", "serve", "--host", "0.0.0.0", "--port", "2024"]
