(function ({ library, zoneAt, localZone }) {
  const { load, choice, formatter, byParts } = library("locale");

  const DIGITS = [undefined, "numeric", "2-digit"];
  const WORDS = [undefined, "long", "short", "narrow"];
  const STYLES = [undefined, "full", "long", "medium", "short"];
  const DATE_FIELDS = { weekday: WORDS, year: DIGITS, month: [...DIGITS, ...WORDS], day: DIGITS };
  const TIME_FIELDS = { hour: DIGITS, minute: DIGITS, second: DIGITS };
  const OTHER_OPTIONS = {
    dateStyle: STYLES,
    timeStyle: STYLES,
    timeZoneName: [undefined, "short", "long", "shortOffset", "longOffset"],
    fractionalSecondDigits: [undefined, 1, 2, 3],
    hourCycle: [undefined, "h12", "h23"],
    calendar: ["gregory"],
    numberingSystem: ["latn"],
    era: [undefined],
    dayPeriod: [undefined],
  };
  const TYPES = { y: "year", M: "month", d: "day", E: "weekday", h: "hour", m: "minute", s: "second", a: "dayPeriod", f: "fractionalSecond", z: "timeZoneName" };

  /** The key of the chosen fields in a locale's patterns; see locales.mjs. */
  const keyOf = (fields, o) => Object.keys(fields).map((name) => (o[name] === "narrow" ? "w" : (o[name]?.[0] ?? "-"))).join("");
  const anyOf = (fields, o) => Object.keys(fields).some((name) => o[name]);

  /** @param {string} zone @param {number} time @returns {[offsetSeconds: number, abbreviation: string]} */
  function offsetAt(zone, time) {
    const fixed = /^([+-])(\d\d):?(\d\d)?$/.exec(zone);
    const found = fixed ? [(fixed[1] + "60") * (fixed[2] * 60 + Number(fixed[3] ?? 0)), ""] : zoneAt(zone, time);
    if (!found) throw new RangeError(`Invalid time zone ${zone}. Use a name such as Europe/Warsaw`);
    return found;
  }

  /**
   * Checks options and fills in their defaults.
   * @param {"date" | "time" | "any"} required what must be shown
   * @param {("date" | "time")[]} defaults what is shown if none of that was asked for
   */
  function resolve({ locale, calendar }, options, required, defaults) {
    const o = { locale, timeZone: String(options.timeZone ?? localZone).replace(/^(etc\/)?(utc|gmt)$/i, "UTC") };
    offsetAt(o.timeZone, 0);
    for (const [name, allowed] of Object.entries({ ...DATE_FIELDS, ...TIME_FIELDS, ...OTHER_OPTIONS })) o[name] = choice(options, name, allowed);
    if (options.hour12 !== undefined) o.hourCycle = options.hour12 ? "h12" : "h23";
    o.hourCycle ??= calendar.hourCycle;

    const hasDate = anyOf(DATE_FIELDS, o);
    const hasTime = anyOf(TIME_FIELDS, o);
    if (o.dateStyle || o.timeStyle) {
      if (hasDate || hasTime || o.timeZoneName) throw new TypeError("dateStyle and timeStyle cannot be combined with single fields");
      if ((required === "date" && o.timeStyle) || (required === "time" && o.dateStyle)) throw new TypeError("For both date and time, use toLocaleString");
    } else if (!{ date: hasDate, time: hasTime, any: hasDate || hasTime }[required]) {
      if (defaults.includes("date")) o.year = o.month = o.day = "numeric";
      if (defaults.includes("time")) o.hour = o.minute = o.second = "numeric";
    }
    if (o.fractionalSecondDigits && !o.second) throw new RangeError("fractionalSecondDigits needs second too");
    return o;
  }

  /** @returns {string} */
  function patternOf(o, { calendar, numbers }) {
    const [date, withTime] = calendar.dates[o.dateStyle ?? keyOf(DATE_FIELDS, o)] ?? [];
    let time = calendar.times[(o.timeStyle ?? keyOf(TIME_FIELDS, o)) + o.hourCycle]?.[o.timeZoneName ? 1 : 0];
    if (o.fractionalSecondDigits) time = time.replace(/\{ss?\}/, `$&${numbers.decimalMark}{f}`);
    time ??= o.timeZoneName && "{z}";
    return date && time ? withTime.replace("*", date).replace("{t}", time) : (date ?? time);
  }

  /** A zone that has no abbreviation in the locale goes by its offset. */
  function zoneName(o, [offset, abbreviation], calendar) {
    const style = o.timeZoneName ?? (o.timeStyle === "full" ? "long" : "short");
    const [sign, hours, minutes] = [offset < 0 ? "-" : "+", Math.trunc(Math.abs(offset) / 3600), Math.trunc(Math.abs(offset) / 60) % 60];
    const long = `${sign}${String(hours).padStart(2, "0")}:${String(minutes).padStart(2, "0")}`;
    if (o.timeZone === "UTC" && !style.endsWith("Offset")) return style === "long" ? calendar.utcName : "UTC";
    if (style === "short" && calendar.abbreviations.includes(abbreviation + long)) return abbreviation;
    return "GMT" + (style.startsWith("long") ? long : sign + hours + (minutes ? long.slice(3) : ""));
  }

  /** @returns {{type: string, value: string}[]} */
  function toParts(value, o, data) {
    const time = value === undefined ? Date.now() : new Date(Number(value)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value. Pass a Date or a number, as in format(new Date(text))");
    const zone = offsetAt(o.timeZone, time);
    const local = new Date(time + zone[0] * 1000);
    const hour = local.getUTCHours();
    const fields = {
      y: local.getUTCFullYear(), M: local.getUTCMonth() + 1, d: local.getUTCDate(), E: local.getUTCDay(),
      h: o.hourCycle === "h12" ? hour % 12 || 12 : hour, m: local.getUTCMinutes(), s: local.getUTCSeconds(), a: hour < 12 ? 0 : 1,
    };
    return patternOf(o, data).match(/\{\w+\}|[^{]+/g).map((piece) => {
      if (piece[0] !== "{") return { type: "literal", value: piece };
      const [letter, form] = [piece[1], piece.slice(2, -1)];
      let text = String(fields[letter]);
      if (letter === "z") text = zoneName(o, zone, data.calendar);
      else if (letter === "f") text = String(local.getUTCMilliseconds()).padStart(3, "0").slice(0, o.fractionalSecondDigits);
      else if (form === letter) text = text.padStart(2, "0").slice(-2);
      else if (form !== "") text = data.calendar.names[form].split("|")[letter === "M" ? fields.M - 1 : fields[letter]];
      return { type: TYPES[letter], value: text };
    });
  }

  function methods(locales, options, required = "any", defaults = ["date"]) {
    const data = load(locales);
    const o = resolve(data, options ?? {}, required, defaults);
    return byParts(o, (value) => toParts(value, o, data));
  }

  const dateMethod = (required, defaults) => function (locales, options) {
    return Number.isNaN(this.getTime()) ? "Invalid Date" : methods(locales, options, required, defaults).format(this);
  };

  return {
    DateTimeFormat: formatter(methods),
    toLocaleString: dateMethod("any", ["date", "time"]),
    toLocaleDateString: dateMethod("date", ["date"]),
    toLocaleTimeString: dateMethod("time", ["time"]),
  };
})
