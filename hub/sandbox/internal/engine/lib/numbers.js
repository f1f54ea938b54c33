(function ({ library }) {
  const { load, choice, formatter, byParts } = library("locale");

  /**
   * A magnitude as digits × 10^exponent. Rounding these, and not the binary
   * value, makes 1.005 round up as it does in other engines.
   * @typedef {{digits: bigint, exponent: number}} Decimal
   */

  /** @param {number | bigint} magnitude @returns {Decimal} */
  function toDecimal(magnitude) {
    if (typeof magnitude === "bigint") return { digits: magnitude, exponent: 0 };
    const [mantissa, power] = magnitude.toExponential().split("e");
    const digits = mantissa.replace(".", "");
    return { digits: BigInt(digits), exponent: Number(power) - digits.length + 1 };
  }

  /** The power of ten of the first digit. @param {Decimal} d */
  const powerOf = (d) => (d.digits === 0n ? 0 : String(d.digits).length - 1 + d.exponent);

  /** @type {Record<string, (twiceRest: bigint, unit: bigint, kept: bigint, negative: boolean) => boolean>} */
  const ROUNDS_AWAY = {
    halfExpand: (twiceRest, unit) => twiceRest >= unit,
    halfTrunc: (twiceRest, unit) => twiceRest > unit,
    halfEven: (twiceRest, unit, kept) => twiceRest > unit || (twiceRest === unit && kept % 2n === 1n),
    expand: (twiceRest) => twiceRest > 0n,
    trunc: () => false,
    ceil: (twiceRest, unit, kept, negative) => twiceRest > 0n && !negative,
    floor: (twiceRest, unit, kept, negative) => twiceRest > 0n && negative,
  };

  /** @param {Decimal} d @param {number} exponent @returns {Decimal} */
  function roundTo(d, exponent, mode, negative) {
    if (d.exponent >= exponent) return d;
    const unit = 10n ** BigInt(exponent - d.exponent);
    const kept = d.digits / unit;
    return { digits: ROUNDS_AWAY[mode]((d.digits % unit) * 2n, unit, kept, negative) ? kept + 1n : kept, exponent };
  }

  /** @param {object} options @param {string} name @returns {number | undefined} */
  function count(options, name, least, most) {
    if (options[name] === undefined) return undefined;
    const value = Math.floor(options[name]);
    if (!(value >= least && value <= most)) throw new RangeError(`${name} must be from ${least} to ${most}`);
    return value;
  }

  /** Checks options and fills in their defaults. */
  function resolve({ locale, numbers }, options) {
    const o = {
      locale,
      style: choice(options, "style", ["decimal", "percent", "currency"]),
      currency: options.currency?.toUpperCase(),
      currencyDisplay: choice(options, "currencyDisplay", ["symbol", "narrowSymbol", "code"]),
      currencySign: choice(options, "currencySign", ["standard", "accounting"]),
      notation: choice(options, "notation", ["standard", "compact"]),
      compactDisplay: choice(options, "compactDisplay", numbers.long ? ["short", "long"] : ["short"]),
      signDisplay: choice(options, "signDisplay", ["auto", "always", "exceptZero", "negative", "never"]),
      roundingMode: choice(options, "roundingMode", Object.keys(ROUNDS_AWAY)),
      trailingZeroDisplay: choice(options, "trailingZeroDisplay", ["auto", "stripIfInteger"]),
      roundingIncrement: choice(options, "roundingIncrement", [1]),
      roundingPriority: choice(options, "roundingPriority", ["auto"]),
      numberingSystem: choice(options, "numberingSystem", ["latn"]),
      minimumIntegerDigits: count(options, "minimumIntegerDigits", 1, 21) ?? 1,
      minimumSignificantDigits: count(options, "minimumSignificantDigits", 1, 21),
      maximumSignificantDigits: count(options, "maximumSignificantDigits", 1, 21),
    };
    if (o.style === "currency" && !/^[A-Z]{3}$/.test(o.currency ?? "")) throw new TypeError('The currency style needs a code, such as currency: "USD"');
    const compact = o.notation === "compact";
    o.useGrouping = choice(options, "useGrouping", [compact ? "min2" : "auto", "auto", "min2", "always", true, false]);

    const least = count(options, "minimumFractionDigits", 0, 100);
    const most = count(options, "maximumFractionDigits", least ?? 0, 100);
    const usual = o.style === "currency" ? (numbers.fractionDigits[o.currency] ?? 2) : 0;
    if (o.minimumSignificantDigits || o.maximumSignificantDigits) {
      o.minimumSignificantDigits ??= 1;
      o.maximumSignificantDigits ??= 21;
    } else if (!compact || least !== undefined || most !== undefined) {
      o.minimumFractionDigits = least ?? Math.min(usual, most ?? usual);
      o.maximumFractionDigits = most ?? Math.max(o.minimumFractionDigits, o.style === "decimal" ? 3 : usual);
    }
    return o;
  }

  /** @param {Decimal} d @returns {Decimal} */
  function round(d, o, negative) {
    let exponent = Math.min(0, powerOf(d) - 1); // compact: two digits, or all of the integer
    if (o.maximumSignificantDigits) exponent = powerOf(d) + 1 - o.maximumSignificantDigits;
    else if (o.maximumFractionDigits !== undefined) exponent = -o.maximumFractionDigits;
    return roundTo(d, exponent, o.roundingMode, negative);
  }

  /** Scales a magnitude to thousands, millions and so on. @returns {[Decimal, string]} */
  function abbreviate(d, o, negative, steps) {
    const stepFor = (power) => steps[Math.max(0, Math.min(power, steps.length - 1))];
    const scaled = ([shift]) => round({ digits: d.digits, exponent: d.exponent - shift }, o, negative);
    const first = stepFor(powerOf(d));
    const step = stepFor(powerOf(scaled(first)) + first[0]); // rounding may carry, as in 999,999
    return [scaled(step), step[1]];
  }

  /** @param {Decimal} d @returns {{type: string, value: string}[]} */
  function digitParts(d, o, numbers) {
    const places = Math.max(0, -d.exponent);
    const text = (d.digits === 0n ? "0" : String(d.digits) + "0".repeat(Math.max(0, d.exponent))).padStart(places + 1, "0");
    let integer = text.slice(0, text.length - places).padStart(o.minimumIntegerDigits, "0");
    let fraction = text.slice(text.length - places).replace(/0+$/, "");
    if (fraction !== "" || o.trailingZeroDisplay === "auto") {
      fraction = fraction.padEnd(o.minimumSignificantDigits ? o.minimumSignificantDigits - 1 - powerOf(d) : (o.minimumFractionDigits ?? 0), "0");
    }
    const parts = fraction ? [{ type: "decimal", value: numbers.decimalMark }, { type: "fraction", value: fraction }] : [];
    const groupsFrom = { auto: numbers.groupsFrom, min2: 5, always: 4, true: 4, false: Infinity }[o.useGrouping];
    for (let size = integer.length >= groupsFrom ? 3 : Infinity; integer.length > size; size = numbers.groupSize) {
      parts.unshift({ type: "group", value: numbers.groupMark }, { type: "integer", value: integer.slice(-size) });
      integer = integer.slice(0, -size);
    }
    return [{ type: "integer", value: integer }, ...parts];
  }

  function signOf(o, negative, zero) {
    if (o.signDisplay === "never" || (zero && (o.signDisplay === "exceptZero" || o.signDisplay === "negative"))) return "";
    if (negative) return "-";
    return o.signDisplay === "always" || o.signDisplay === "exceptZero" ? "+" : "";
  }

  /** Returns the pattern around the digits, and the currency's symbol. */
  function frame(o, sign, numbers) {
    let patterns = numbers[o.style];
    let symbol = o.currency;
    if (o.style === "currency") {
      if (o.currencyDisplay !== "code") symbol = numbers[o.currencyDisplay][o.currency] ?? numbers.symbol[o.currency] ?? o.currency;
      const { sign: tight, code: spaced } = numbers[sign === "+" ? "standard" : o.currencySign];
      patterns = /\p{S}$/u.test(symbol) ? tight : spaced;
    }
    return [patterns[sign ? 1 : 0].replace("-", sign), symbol];
  }

  /** @returns {{type: string, value: string}[]} */
  function toParts(value, o, numbers) {
    value = typeof value?.valueOf() === "bigint" ? value.valueOf() : Number(value);
    const negative = value < 0 || Object.is(value, -0);
    let body = [Number.isNaN(value) ? { type: "nan", value: "NaN" } : { type: "infinity", value: "∞" }];
    let zero = Number.isNaN(value);
    let suffix = "#";
    if (typeof value === "bigint" || Number.isFinite(value)) {
      let d = toDecimal(negative ? -value : value);
      if (o.style === "percent") d.exponent += 2;
      [d, suffix] = o.notation === "compact" ? abbreviate(d, o, negative, numbers[o.compactDisplay]) : [round(d, o, negative), suffix];
      body = digitParts(d, o, numbers);
      zero = d.digits === 0n;
    }
    const [pattern, symbol] = frame(o, signOf(o, negative, zero), numbers);
    const marks = {
      "#": body,
      "¤": { type: "currency", value: symbol },
      "-": { type: "minusSign", value: numbers.minusSign },
      "+": { type: "plusSign", value: "+" },
      "%": { type: "percentSign", value: "%" },
    };
    return pattern.replace("#", suffix).match(/[#¤+%-]|[\s()]+|[^#¤+%\s()-]+/g)
      .flatMap((piece) => marks[piece] ?? { type: /[\s()]/.test(piece) ? "literal" : "compact", value: piece });
  }

  function methods(locales, options) {
    const data = load(locales);
    const o = resolve(data, options ?? {});
    return byParts(o, (value) => toParts(value, o, data.numbers));
  }

  function toLocaleString(locales, options) {
    return methods(locales, options).format(this);
  }

  return { NumberFormat: formatter(methods), toLocaleString };
})
