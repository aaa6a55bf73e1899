// REST, and the token. Addresses are relative, so the page also works under a proxy's prefix.

import { $, write } from "./dom.js";

export const token = () => sessionStorage.getItem("flumecast-token") ?? "";
export const runPath = (name) => `v1/runs/${encodeURIComponent(name)}`;

export class Unreachable extends Error {}

export function address(path, query = {}) {
  const url = new URL(path, location.href);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url;
}

export async function request(path, query, options = {}) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  if (options.body) headers["Content-Type"] = "application/json";
  const signal = AbortSignal.timeout(20_000);
  const response = await fetch(address(path, query), { headers, signal, cache: "no-store", ...options }).catch(() => {
    throw new Unreachable("the server cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401) await signIn();
  const { message } = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(message), { status: response.status });
}

export const getJson = async (path, query) => (await request(path, query)).json();
export const getBytes = async (path, query) => (await request(path, query)).arrayBuffer();

let signingIn = null;

/** Resolves once the server accepts us, asking for a token as often as that takes. */
export function signIn() {
  signingIn ??= askUntilAccepted().finally(() => (signingIn = null));
  return signingIn;
}

async function askUntilAccepted() {
  while ((await getJson("v1/access")).role === "none") {
    write($("#refusal"), token() ? "The server did not accept that token." : "");
    $("#login").showModal();
    await new Promise((resolve) => ($("#login").onclose = resolve));
    if ($("#token").checkValidity()) sessionStorage.setItem("flumecast-token", $("#token").value.trim());
    $("#token").value = "";
  }
}
