// The notebook host, inside the iframe that notebook.js creates.

import { Dashboard } from "../dashboard.js";

const DEFAULT_ADDRESS = "http://127.0.0.1:8501";
const LOCAL_ONLY = "The link needs `nngp` running on this computer, or your site's address below.";

const { connection } = /** @type {Element & {connection: NotebookConnection}} */ (frameElement);

const dashboard = new Dashboard({
  request: (event) => connection.sendEvent(event),
  resolveAsset: (name) => connection.resolveAsset(name),
  describeSharing: async () => ({ addresses: [DEFAULT_ADDRESS], warning: LOCAL_ONLY }),
  // Python holds the state, and the address bar is the notebook's.
  keepsUpload: true,
  location: {
    getLink: () => "",
    setLink() {},
    subscribe: (listener) => Object.assign(connection, { onRefresh: listener }),
    toUrl: () => "about:blank",
  },
});
await dashboard.mount(document.body);
document.querySelector("body > p")?.remove();
