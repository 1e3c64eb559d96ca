// Reports a chosen file, or pasted cells, to the session.

/** @import { Channel } from "../channel.js" */
/** @import { Shell } from "../shell.js" */

/** @param {Shell} shell @param {Channel} channel */
export function listenToUploads(shell, channel) {
  /** @param {HTMLInputElement} input @param {Blob} content @param {string} name */
  function upload(input, content, name) {
    const maxBytes = Number(input.dataset.maxBytes);
    const isTooLarge = content.size > maxBytes;
    shell.showAlert(
      isTooLarge ? `The data must be at most ${Math.round(maxBytes / 2 ** 20)} MB.` : "",
    );
    if (isTooLarge) return;
    const reader = new FileReader();
    reader.onload = () => {
      const dataUrl = String(reader.result);
      channel.send({ type: "upload", name, content: dataUrl.split(";base64,")[1] ?? "" });
      input.value = "";
    };
    reader.onerror = () => shell.showAlert(`${name} could not be read: ${reader.error?.message}`);
    shell.root.setAttribute("aria-busy", "true");
    reader.readAsDataURL(content);
  }

  shell.root.addEventListener("change", (event) => {
    const input = /** @type {HTMLInputElement} */ (event.target);
    const file = input.files?.[0];
    if (file) upload(input, file, file.name);
    else if (input.matches("[data-paste]") && input.value)
      upload(input, new Blob([input.value]), "");
  });
  shell.root.addEventListener("paste", (event) => {
    const input = /** @type {HTMLInputElement} */ (event.target);
    if (!input.matches("[data-paste]")) return;
    event.preventDefault();
    upload(input, new Blob([event.clipboardData?.getData("text/plain") ?? ""]), "");
  });
}
