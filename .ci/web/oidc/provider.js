// A company's OpenID Connect provider, on loopback. Usage: provider.js PORT CLIENTS_AS_JSON
// It signs in whatever address is typed. An address that begins with "unverified" is not verified.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const FORM = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Address <input name="address"></label>
<button>Enter</button> <button name="refuse" value="yes">Refuse</button></form>`;

const [port, clients] = process.argv.slice(2);

function findAccount(_, address) {
  const name = `${address[0].toUpperCase()}${address.slice(1, address.indexOf("@"))} Øster`;
  const claims = { sub: address, name, email: address, email_verified: !address.startsWith("unverified") };
  return { accountId: address, claims: () => claims };
}

/** A company's own apps need no consent. */
async function loadExistingGrant({ oidc: { client, session } }) {
  const grant = new provider.Grant({ clientId: client.clientId, accountId: session.accountId });
  grant.addOIDCScope("openid profile email");
  await grant.save();
  return grant;
}

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: JSON.parse(clients),
  claims: { profile: ["name"], email: ["email", "email_verified"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount,
  loadExistingGrant,
});

async function interact(request, response) {
  if (request.method === "GET") return response.writeHead(200, { "Content-Type": "text/html" }).end(FORM);
  const fields = new URLSearchParams(await text(request));
  const result = fields.has("refuse") ? { error: "access_denied" } : { login: { accountId: fields.get("address") } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
createServer((request, response) => {
  (request.url.startsWith("/interaction/") ? interact : serve)(request, response);
}).listen(Number(port), "127.0.0.1");
