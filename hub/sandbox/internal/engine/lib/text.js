(function ({ encodeUTF8, decodeUTF8, decoded }) {
  /** @param {string} message */
  const invalidCharacter = (message) => Object.assign(new Error(message), { name: "InvalidCharacterError" });

  /** @param {string} text @returns {string} */
  function btoa(text) {
    text = String(text);
    if (/[^\0-\xff]/.test(text)) {
      throw invalidCharacter("btoa takes Latin-1 text only. For any text, use new TextEncoder().encode(text).toBase64()");
    }
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes.toBase64();
  }

  /** @param {string} data @returns {string} */
  function atob(data) {
    let bytes;
    try {
      bytes = Uint8Array.fromBase64(String(data));
    } catch {
      throw invalidCharacter("atob: the text is not valid base64");
    }
    const pieces = [];
    for (let at = 0; at < bytes.length; at += 8192) pieces.push(String.fromCharCode.apply(null, bytes.subarray(at, at + 8192)));
    const text = pieces.join("");
    decoded(text);
    return text;
  }

  class TextEncoder {
    get encoding() {
      return "utf-8";
    }

    /** @param {string} [text] @returns {Uint8Array} */
    encode(text = "") {
      return new Uint8Array(encodeUTF8(String(text)));
    }
  }

  class TextDecoder {
    #options;

    /** @param {string} [label] @param {{fatal?: boolean, ignoreBOM?: boolean}} [options] */
    constructor(label = "utf-8", options = {}) {
      if (!/^utf-?8$/i.test(label)) throw new RangeError(`TextDecoder reads UTF-8 only, not ${label}`);
      this.#options = options;
    }

    get encoding() {
      return "utf-8";
    }

    /** @param {ArrayBuffer | ArrayBufferView} [input] @returns {string} */
    decode(input = new ArrayBuffer(0), options = {}) {
      if (options.stream) throw new RangeError("TextDecoder cannot stream. Join the bytes, and decode them once");
      const buffer = ArrayBuffer.isView(input) ? input.buffer.slice(input.byteOffset, input.byteOffset + input.byteLength) : input;
      if (!(buffer instanceof ArrayBuffer)) throw new TypeError("decode takes a Uint8Array or an ArrayBuffer");
      const text = decodeUTF8(buffer);
      // A bad byte comes back as a longer replacement character.
      if (this.#options.fatal && encodeUTF8(text).byteLength !== buffer.byteLength) throw new TypeError("The data is not valid UTF-8");
      return text.startsWith("\uFEFF") && !this.#options.ignoreBOM ? text.slice(1) : text;
    }
  }

  return { atob, btoa, TextEncoder, TextDecoder };
})
