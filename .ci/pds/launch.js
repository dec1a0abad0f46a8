// The reference PDS and an in-memory PLC directory, on 127.0.0.1, for e2e/atproto.
//
//   node launch.js --data DIR --port N --plc-port N --control-port N --blob-limit BYTES
//
// The control port opens last. `GET /` there lists every token request that the PDS has judged.
// `PUT /DID` with `{extraScope?, expiresIn?}` sets how that account's token responses are edited.
// Nothing else of the PDS's answers is changed.

import { randomBytes } from "node:crypto";
import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";

import { PDS, envToCfg, envToSecrets } from "@atproto/pds";
import plc from "@did-plc/server";

/** @typedef {{ extraScope?: string, expiresIn?: number }} Edit */
/** @typedef {NonNullable<PDS["ctx"]["oauthProvider"]>} Provider */

const text = /** @type {const} */ ({ type: "string" });
const { values: args } = parseArgs({
  options: { data: text, port: text, "plc-port": text, "control-port": text, "blob-limit": text },
});

/**
 * @param {string | undefined} port
 * @param {import("node:http").RequestListener} listener
 */
async function serve(port, listener) {
  // As long as the PDS's own server keeps an idle connection.
  const server = createServer({ keepAliveTimeout: 90_000 }, listener);
  await once(server.listen(Number(port), "127.0.0.1"), "listening");
}

/**
 * Leaves the process with no way to learn another machine's address.
 * @param {PDS} pds
 */
function isolate(pds) {
  dns.lookup = new Proxy(dns.lookup, {
    apply(lookup, self, [name, ...rest]) {
      if (name !== "localhost" && name !== "127.0.0.1") throw new Error(`${name} is not this machine`);
      return Reflect.apply(lookup, self, ["127.0.0.1", ...rest]);
    },
  });
  pds.ctx.idResolver.handle.resolve = async () => undefined;
}

/**
 * Logs the provider's verdict on each token request as it was, then edits the response.
 * @param {Provider} provider
 * @param {Map<string, Edit>} edits
 * @param {object[]} log
 */
function interceptTokens(provider, edits, log) {
  const issue = provider.token.bind(provider);
  provider.token = async (credentials, metadata, request, proof) => {
    const grant = request.grant_type;
    const tokens = await issue(credentials, metadata, request, proof).catch((error) => {
      log.push({ grant, error: error.error ?? String(error) });
      throw error;
    });
    log.push({ grant, ...tokens });
    const { extraScope, expiresIn } = edits.get(String(tokens.sub)) ?? {};
    return {
      ...tokens,
      scope: extraScope ? `${tokens.scope} ${extraScope}` : tokens.scope,
      expires_in: expiresIn ?? tokens.expires_in,
    };
  };
}

const [jwtSecret, adminPassword, rotationKey] = Array.from({ length: 3 }, () => randomBytes(32).toString("hex"));
const settings = {
  devMode: true,
  hostname: "localhost",
  port: Number(args.port),
  didPlcUrl: `http://127.0.0.1:${args["plc-port"]}`,
  dataDirectory: args.data,
  blobstoreDiskLocation: `${args.data}/blobs`,
  blobUploadLimit: Number(args["blob-limit"]),
  inviteRequired: false,
  jwtSecret,
  adminPassword,
  plcRotationKeyK256PrivateKeyHex: rotationKey,
};
const pds = await PDS.create(envToCfg(settings), envToSecrets(settings));
if (!pds.ctx.oauthProvider) throw new Error("the PDS has no OAuth provider");

/** @type {Map<string, Edit>} */
const edits = new Map();
/** @type {object[]} */
const log = [];
isolate(pds);
interceptTokens(pds.ctx.oauthProvider, edits, log);

await serve(args["plc-port"], plc.PlcServer.create({ db: plc.Database.mock() }).app);
await pds.ctx.sequencer.start();
await serve(args.port, pds.app);
await serve(args["control-port"], async (request, response) => {
  if (request.method === "PUT") edits.set(String(request.url).slice(1), /** @type {Edit} */ (await json(request)));
  response.end(JSON.stringify(log));
});
