// Writes lib/locales/*.json: the patterns by which lib/numbers.js and
// lib/dates.js format. They are read off the Intl of Node.js, and so are data of
// the Unicode CLDR (© Unicode, Inc., Unicode License v3).
//
// To add a locale, list it here and in lib/locale.js, then run: node locales.mjs
import { mkdirSync, writeFileSync } from "node:fs";

const LOCALES = [
  "en-US", "en-GB", "en-CA", "en-AU", "en-IN", "de-DE", "fr-FR", "es-ES", "it-IT", "nl-NL", "pl-PL", "pt-BR", "sv-SE", "ja-JP", "zh-CN",
  "en-IE", "en-NZ", "de-CH", "fr-CA", "es-MX", "pt-PT", "cs-CZ", "da-DK", "fi-FI", "nb-NO", "ru-RU", "tr-TR", "uk-UA", "ko-KR", "zh-TW",
];
const STYLES = ["full", "long", "medium", "short"];
const DIGITS = [undefined, "numeric", "2-digit"];
const WORDS = ["long", "short", "narrow"];

/** @param {number} n @returns {number[]} */
const range = (n) => [...Array(n).keys()];

/** Every choice of one value per option. @param {Record<string, unknown[]>} choices @returns {object[]} */
const combinations = (choices) =>
  Object.entries(choices).reduce((all, [name, values]) => all.flatMap((one) => values.map((value) => ({ ...one, [name]: value }))), [{}]);

/** The key of a choice, as lib/dates.js builds it. @param {object} options */
const keyOf = (options) => Object.values(options).map((value) => (value === "narrow" ? "w" : (value?.[0] ?? "-"))).join("");

/** @param {string} locale */
function numberData(locale) {
  const parts = (value, options) => new Intl.NumberFormat(locale, options).formatToParts(value);
  const part = (type, value, options) => parts(value, options).find((p) => p.type === type)?.value;
  const marks = { integer: "#", group: "#", decimal: "#", fraction: "#", currency: "¤", minusSign: "-" };
  const pattern = (value, options) => parts(value, options).map((p) => marks[p.type] ?? p.value).join("").replace(/#+/, "#");
  const signed = (options) => [pattern(1, options), pattern(-1, options)];
  const money = (options) => ({
    sign: signed({ style: "currency", currency: "EUR", currencyDisplay: "narrowSymbol", ...options }),
    code: signed({ style: "currency", currency: "EUR", currencyDisplay: "code", ...options }),
  });
  const perCurrency = (valueOf, usual) =>
    Object.fromEntries(Intl.supportedValuesOf("currency").map((code) => [code, valueOf(code)]).filter(([code, value]) => value !== usual(code)));
  const symbol = (currencyDisplay) => (currency) => part("currency", 1, { style: "currency", currency, currencyDisplay });
  // For each power of ten: the power to divide by, and the pattern.
  const compact = (compactDisplay) => range(15).map((power) => {
    const options = { notation: "compact", compactDisplay, useGrouping: false };
    return [power + 1 - part("integer", 2 * 10 ** power, options).length, pattern(2 * 10 ** power, options)];
  });
  return {
    decimalMark: part("decimal", 0.5),
    groupMark: part("group", 1e6),
    minusSign: part("minusSign", -1),
    groupsFrom: part("group", 1000) ? 4 : 5,
    groupSize: parts(1e9).filter((p) => p.type === "integer")[1].value.length,
    decimal: signed({}),
    percent: signed({ style: "percent" }),
    standard: money({}),
    accounting: money({ currencySign: "accounting" }),
    symbol: perCurrency(symbol("symbol"), (code) => code),
    narrowSymbol: perCurrency(symbol("narrowSymbol"), symbol("symbol")),
    fractionDigits: perCurrency((currency) => new Intl.NumberFormat(locale, { style: "currency", currency }).resolvedOptions().maximumFractionDigits, () => 2),
    short: compact("short"),
    long: locale.startsWith("en-") ? compact("long") : undefined, // elsewhere the words inflect
  };
}

/** @param {string} locale */
function dateData(locale) {
  const names = [];
  const at = (month, day, hour) => Date.UTC(2031, month, day, hour, 5, 6);
  const samples = {
    month: range(12).map((month) => at(month, 3, 4)),
    weekday: range(7).map((day) => at(1, 2 + day, 4)), // from Sunday
    dayPeriod: [at(1, 3, 4), at(1, 3, 16)],
  };
  const letters = { year: "y", month: "M", day: "d", weekday: "E", hour: "h", minute: "m", second: "s", dayPeriod: "a", timeZoneName: "z" };

  /** A field is {M} or {MM} for digits, and {M3} for the fourth list of names. */
  function pattern(options) {
    const format = new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options });
    return format.formatToParts(at(1, 3, 4)).map(({ type, value }) => {
      const letter = letters[type];
      if (!letter) return value.replaceAll("\u202f", " ");
      if (type === "timeZoneName") return "{z}";
      if (/^\d+$/.test(value)) return `{${letter.repeat(value.length === 2 ? 2 : 1)}}`;
      const list = samples[type].map((time) => format.formatToParts(time).find((p) => p.type === type).value).join("|").replaceAll("\u202f", " ");
      if (!names.includes(list)) names.push(list);
      return `{${letter}${names.indexOf(list)}}`;
    }).join("");
  }

  /** The date alone, and with a place for the time. A date that stays the same is a *. */
  function datePatterns(options, time) {
    const alone = pattern(options);
    return [alone, pattern({ ...options, ...time }).replace(/\{[hmsa][^}]*\}(.*\{[hmsa][^}]*\})?/, "{t}").replace(alone, "*")];
  }

  const dates = {};
  const times = {};
  for (const options of combinations({ weekday: [undefined, ...WORDS], year: DIGITS, month: [...DIGITS, ...WORDS], day: DIGITS }).slice(1)) {
    dates[keyOf(options)] = datePatterns(options, { hour: "numeric", minute: "numeric" });
  }
  for (const dateStyle of STYLES) dates[dateStyle] = datePatterns({ dateStyle }, { timeStyle: "short" });
  for (const hourCycle of ["h12", "h23"]) {
    for (const options of combinations({ hour: DIGITS, minute: DIGITS, second: DIGITS }).slice(1)) {
      times[keyOf(options) + hourCycle] = [pattern({ ...options, hourCycle }), pattern({ ...options, hourCycle, timeZoneName: "short" })];
    }
    for (const timeStyle of STYLES) times[timeStyle + hourCycle] = [pattern({ timeStyle, hourCycle })];
  }

  const zoneName = (timeZone, timeZoneName, time) =>
    new Intl.DateTimeFormat(locale, { timeZone, timeZoneName }).formatToParts(time).find((p) => p.type === "timeZoneName").value;
  const abbreviations = new Set(Intl.supportedValuesOf("timeZone")
    .flatMap((zone) => [at(0, 3, 4), at(6, 3, 4)].map((time) => [zoneName(zone, "short", time), zoneName(zone, "longOffset", time).slice(3)]))
    .filter(([name]) => /^[A-Z]+$/.test(name))
    .map(([name, offset]) => name + (offset.replace("−", "-") || "+00:00")));
  return {
    hourCycle: new Intl.DateTimeFormat(locale, { hour: "numeric" }).resolvedOptions().hourCycle,
    utcName: zoneName("UTC", "long", 0),
    abbreviations: [...abbreviations].sort(),
    names, dates, times,
  };
}

const folder = new URL("lib/locales/", import.meta.url);
mkdirSync(folder, { recursive: true });
for (const locale of LOCALES) {
  writeFileSync(new URL(`${locale}.json`, folder), JSON.stringify({ locale, numbers: numberData(locale), calendar: dateData(locale) }) + "\n");
}
