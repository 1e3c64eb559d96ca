// The link, kept in the browser's address bar and history.

/** @implements {HostLocation} */
export class BrowserLocation {
  #baseUrl;
  #pathSuffix;

  /**
   * @param {URL} baseUrl The site's root, with a trailing slash.
   * @param {string} pathSuffix What follows a page's name: "/" where pages are directories.
   */
  constructor(baseUrl, pathSuffix = "") {
    this.#baseUrl = baseUrl;
    this.#pathSuffix = pathSuffix;
  }

  getLink() {
    return location.pathname.slice(this.#baseUrl.pathname.length) + location.search;
  }

  /** @param {string} link @param {boolean} addsHistoryEntry */
  setLink(link, addsHistoryEntry) {
    const url = this.toUrl(link);
    if (url !== location.href)
      history[addsHistoryEntry ? "pushState" : "replaceState"](null, "", url);
  }

  /** @param {() => void} listener */
  subscribe(listener) {
    addEventListener("popstate", listener);
  }

  /** @param {string} link */
  toUrl(link) {
    const url = new URL(`./${link}`, this.#baseUrl);
    if (url.pathname !== this.#baseUrl.pathname) url.pathname += this.#pathSuffix;
    return url.href;
  }
}
