// DBHub's read-only mode checks keywords, which lets through PRAGMA and functions that write. These make the database
// itself refuse. Each takes a DBHub connector that has just connected.

/** A file is already open read-only, but DBHub leaves a database in memory writable. */
function lockSqlite(connector) {
  const writable = connector.db;
  if (!writable.memory) return;
  connector.db = new writable.constructor(writable.serialize(), { readonly: true }).defaultSafeIntegers(true);
  writable.close();
}

/** A SELECT can switch a session's read-only default off, so each statement gets a transaction that is rolled back. */
function lockPostgres({ pool }) {
  const connect = pool.connect.bind(pool);
  pool.connect = async () => {
    const client = await connect();
    return {
      release: () => client.release(),
      async query(text, values) {
        await client.query("BEGIN READ ONLY; SET LOCAL statement_timeout = '30s'");
        try {
          // The extended protocol takes one statement only, so none can follow a COMMIT.
          return await client.query({ text, values, queryMode: "extended" });
        } finally {
          await client.query("ROLLBACK");
        }
      },
    };
  };
}

/** A prepared statement is one statement only, so none can follow another that makes the session writable. */
function lockMysql({ pool }) {
  const getConnection = pool.getConnection.bind(pool);
  pool.getConnection = async () => {
    const connection = await getConnection();
    await connection.query("SET SESSION TRANSACTION READ ONLY");
    return {
      release: () => connection.release(),
      query(query, values) {
        // A read-only session may still write a file, and DBHub overlooks INTO after an escaped quote.
        if (/\b(out|dump)file\b/i.test(query.sql ?? query)) throw new Error("Read-only mode: no file can be written.");
        return connection.execute(query, values);
      },
    };
  };
}

/** By the scheme of the DSN. SQL Server is left out, as it has no read-only session. */
export const locks = new Map([
  ["sqlite", lockSqlite],
  ["postgres", lockPostgres],
  ["postgresql", lockPostgres],
  ["mysql", lockMysql],
  ["mariadb", lockMysql],
]);
