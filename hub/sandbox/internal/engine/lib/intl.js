(function ({ library, collator }) {
  const { load, choice, formatter } = library("locale");
  const { NumberFormat } = library("numbers");
  const { DateTimeFormat } = library("dates");

  /** Returns the locale, for the formatters that know only English words. @returns {string} */
  function english(name, locales) {
    const { locale } = load(locales);
    if (!locale.startsWith("en-")) throw new RangeError(`Intl.${name} is available in English only`);
    return locale;
  }

  const Collator = formatter((locales, options) => {
    const compare = collator(locales, options);
    return { compare: (a, b) => compare(String(a), String(b)) };
  });

  const PluralRules = formatter((locales, options) => {
    english("PluralRules", locales);
    const ordinal = choice(options, "type", ["cardinal", "ordinal"]) === "ordinal";
    return {
      select(n) {
        n = Math.abs(n);
        if (!ordinal) return n === 1 ? "one" : "other";
        return (n % 100 < 11 || n % 100 > 13 ? { 1: "one", 2: "two", 3: "few" }[n % 10] : undefined) ?? "other";
      },
    };
  });

  const ListFormat = formatter((locales, options) => {
    const comma = english("ListFormat", locales) === "en-US" ? "," : "";
    const word = choice(options, "type", ["conjunction", "disjunction"]) === "conjunction" ? "and" : "or";
    choice(options, "style", ["long"]);
    return {
      format([...items]) {
        return items.length < 3 ? items.join(` ${word} `) : `${items.slice(0, -1).join(", ")}${comma} ${word} ${items.at(-1)}`;
      },
    };
  });

  const RelativeTimeFormat = formatter((locales, options) => {
    const number = NumberFormat(english("RelativeTimeFormat", locales));
    const inWords = choice(options, "numeric", ["always", "auto"]) === "auto";
    choice(options, "style", ["long"]);
    const words = (unit) => ({
      second: { 0: "now" },
      minute: { 0: "this minute" },
      hour: { 0: "this hour" },
      day: { "-1": "yesterday", 0: "today", 1: "tomorrow" },
    })[unit] ?? { "-1": `last ${unit}`, 0: `this ${unit}`, 1: `next ${unit}` };
    return {
      format(value, unit) {
        unit = choice({ unit: String(unit).replace(/s$/, "") }, "unit", ["second", "minute", "hour", "day", "week", "month", "quarter", "year"]);
        if (!Number.isFinite(Number(value))) throw new RangeError("RelativeTimeFormat takes a finite number");
        if (inWords && words(unit)[value]) return words(unit)[value];
        const amount = number.format(Math.abs(value));
        const span = `${amount} ${unit}${amount === "1" ? "" : "s"}`;
        return value < 0 || Object.is(value, -0) ? `${span} ago` : `in ${span}`;
      },
    };
  });

  const Intl = { NumberFormat, DateTimeFormat, Collator, PluralRules, ListFormat, RelativeTimeFormat };

  /** Array.prototype.toLocaleString. */
  function toLocaleString(locales, options) {
    return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? "").join(",");
  }

  return { Intl, toLocaleString };
})
