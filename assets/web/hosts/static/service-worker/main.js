// Keeps a copy of the site for offline use. The exporter puts this file at the site's root, after
// a definition of MANIFEST. Each export has its own cache.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const ROOT = worker.registration.scope;
const CACHE_PREFIX = `nngp ${ROOT} `; // an origin may have several sites
const CACHE_NAME = CACHE_PREFIX + MANIFEST.version;
const HASHED_DIRECTORY = `${ROOT}nngp/`; // the content at these URLs never changes
const URLS = MANIFEST.paths.map((path) => ROOT + path);
const NETWORK_TIMEOUT_MILLISECONDS = 3000;

worker.addEventListener("install", (event) => {
  event.waitUntil(Promise.all(URLS.map(addToCache)).then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => {
  event.waitUntil(worker.clients.claim().then(deleteOldCaches));
});

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  const url = request.url.replace(/(index\.html)?([?#].*)?$/, "");
  if (request.method !== "GET") return;
  if (url.startsWith(HASHED_DIRECTORY)) event.respondWith(fetchHashedFile(url));
  else if (URLS.includes(url)) event.respondWith(fetchDocument(request, url));
  else if (URLS.includes(`${url}/`)) {
    event.respondWith(Response.redirect(`${url}/${new URL(request.url).search}`));
  }
});

/** @param {string} url */
async function addToCache(url) {
  const cache = await caches.open(CACHE_NAME);
  if (await cache.match(url)) return;
  const isHashed = url.startsWith(HASHED_DIRECTORY);
  const response = await (isHashed ? fetchHashedFile(url) : fetch(url, { cache: "no-cache" }));
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}`);
  await cache.put(url, response);
}

/** @param {string} url */
async function fetchHashedFile(url) {
  return (await caches.match(url)) ?? fetch(url, { cache: "force-cache" });
}

/** The network comes first, so that a new export shows at once. @param {Request} request @param {string} url */
async function fetchDocument(request, url) {
  const cached = await caches.match(url, { cacheName: CACHE_NAME });
  const fetched = fetch(request, { cache: "no-cache" });
  if (!cached) return fetched;
  /** @type {Promise<Response>} */
  const timeout = new Promise((resolve) => {
    setTimeout(resolve, NETWORK_TIMEOUT_MILLISECONDS, cached);
  });
  return Promise.race([fetched.catch(() => cached), timeout]);
}

/** Another open tab may still run the previous export, whose cache then stays until the next. */
async function deleteOldCaches() {
  const isOld = (/** @type {string} */ name) =>
    name.startsWith(CACHE_PREFIX) && name !== CACHE_NAME;
  const names = (await caches.keys()).filter(isOld);
  if ((await worker.clients.matchAll({ type: "window" })).length > 1) names.pop();
  await Promise.all(names.map((name) => caches.delete(name)));
}
