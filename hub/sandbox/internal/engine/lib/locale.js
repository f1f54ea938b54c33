(function ({ localeData }) {
  // A bare language, such as "de", means the first locale here that has it.
  const LOCALES = [
    "en-US", "en-GB", "en-CA", "en-AU", "en-IN", "de-DE", "fr-FR", "es-ES", "it-IT", "nl-NL", "pl-PL", "pt-BR", "sv-SE", "ja-JP", "zh-CN",
    "en-IE", "en-NZ", "de-CH", "fr-CA", "es-MX", "pt-PT", "cs-CZ", "da-DK", "fi-FI", "nb-NO", "ru-RU", "tr-TR", "uk-UA", "ko-KR", "zh-TW",
  ];
  const loaded = new Map();

  /** @param {string} tag @returns {string | undefined} */
  function match(tag) {
    tag = String(tag).toLowerCase();
    return tag === "default" ? LOCALES[0] : LOCALES.find((known) => known.toLowerCase() === tag || known.slice(0, 2) === tag);
  }

  /**
   * Returns the patterns of the first locale that there are any for. It never
   * falls back, as another locale's 1,234 or 03/04 would be misread.
   * @param {string | string[]} [locales]
   */
  function load(locales) {
    const wanted = [locales ?? []].flat();
    const tag = wanted.length === 0 ? LOCALES[0] : wanted.map(match).find(Boolean);
    if (!tag) throw new RangeError(`The locale ${wanted.join(", ")} is not available. Use one of: ${LOCALES.join(", ")}`);
    if (!loaded.has(tag)) loaded.set(tag, localeData(tag));
    return loaded.get(tag);
  }

  /**
   * Returns an option, whose first allowed value is its default.
   * @template T
   * @param {object} options @param {string} name @param {T[]} allowed
   * @returns {T}
   */
  function choice(options, name, allowed) {
    const value = options[name] ?? allowed[0];
    if (allowed.includes(value)) return value;
    const usable = allowed.filter((other) => other !== undefined);
    throw new RangeError(`The option ${name}: ${value} is not available. ${usable.length > 0 ? `Use one of: ${usable.join(", ")}` : "Leave it out"}`);
  }

  /**
   * Makes a constructor of Intl, which works without new and whose methods
   * need no this, as in list.map(formatter.format).
   * @param {(locales: unknown, options: object) => object} methods
   */
  function formatter(methods) {
    function Formatter(locales, options) {
      const self = Object.create(Formatter.prototype);
      for (const [name, value] of Object.entries(methods(locales, options ?? {}))) Object.defineProperty(self, name, { value });
      return self;
    }
    Formatter.supportedLocalesOf = (locales) => [locales ?? []].flat().filter(match);
    return Formatter;
  }

  /**
   * Returns the methods of a formatter that builds its text from parts.
   * @param {object} resolved its options @param {(value: unknown) => {value: string}[]} formatToParts
   */
  const byParts = (resolved, formatToParts) => ({
    format: (value) => formatToParts(value).map((part) => part.value).join(""),
    formatToParts,
    resolvedOptions: () => ({ ...resolved }),
  });

  return { load, choice, formatter, byParts };
})
