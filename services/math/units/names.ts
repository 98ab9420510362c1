/** Units and constants, from mathjs, and the names of dimensions. Only a single name is ever looked up there. */
import * as mathjs from "mathjs";
import { parseText } from "../grammar.ts";
import { refuse } from "../tokens.ts";
import { evaluate, measured, type Quantity } from "./quantity.ts";

const table = <Value>(entries: Record<string, Value>) => new Map(Object.entries(entries));

/** An angle is a pure number, so the dimensions after the seven of the SI are dropped. */
const fromMathjs = (given: mathjs.Unit | number, uncertainty = 0): Quantity =>
  typeof given === "number"
    ? measured(given, [], uncertainty)
    : measured(Number(given.value), given.dimensions, uncertainty);

/** It covers the difference between recent CODATA adjustments. */
const usual = 2e-9;

const constants = table({
  pi: measured(Math.PI),
  hbar: fromMathjs(mathjs.reducedPlanckConstant),
  h: fromMathjs(mathjs.planckConstant),
  c: fromMathjs(mathjs.speedOfLight),
  e: fromMathjs(mathjs.elementaryCharge),
  k_B: fromMathjs(mathjs.boltzmann),
  N_A: fromMathjs(mathjs.avogadro),
  m_e: fromMathjs(mathjs.electronMass, usual),
  m_p: fromMathjs(mathjs.protonMass, usual),
  m_n: fromMathjs(mathjs.neutronMass, usual),
  m_u: fromMathjs(mathjs.atomicMass, usual),
  epsilon_0: fromMathjs(mathjs.electricConstant, usual),
  mu_0: fromMathjs(mathjs.magneticConstant, usual),
  mu_B: fromMathjs(mathjs.bohrMagneton, usual),
  mu_N: fromMathjs(mathjs.nuclearMagneton, usual),
  a_0: fromMathjs(mathjs.bohrRadius, usual),
  alpha: fromMathjs(mathjs.fineStructure, usual),
  R_inf: fromMathjs(mathjs.rydberg, usual),
  G: fromMathjs(mathjs.gravitationConstant, 3e-5),
});

/** With or without its underscore. */
export const constantNamed = (name: string): Quantity | undefined =>
  constants.get(name) ?? constants.get(name.replace(/(?=[0BA]$)/, "_"));

const moreUnits = table({ Å: "angstrom", Omega: "ohm", amu: "m_u", u: "m_u", gauss: "1e-4 T" });

function defined(text?: string): Quantity | undefined {
  if (text === undefined) return undefined;
  return evaluate(parseText(text), (name) => constantNamed(name) ?? unitNamed(name) ?? refuse(name));
}

export function unitNamed(name: string): Quantity | undefined {
  if (!/^[A-Za-z]\w*$/.test(name) || !mathjs.Unit.isValuelessUnit(name)) return defined(moreUnits.get(name));
  const unit = mathjs.unit(1, name);
  if (unit.units.some((part) => part.unit.offset !== 0))
    refuse(`${name} has an offset. Give temperatures in K`);
  return fromMathjs(unit);
}

const dimensions = table({
  ...{ M: "kg", L: "m", T: "s", I: "A", Theta: "K", amount: "mol", luminous_intensity: "cd" },
  ...{ mass: "kg", length: "m", time: "s", current: "A", temperature: "K", dimensionless: "1", angle: "1" },
  ...{ area: "m^2", volume: "m^3", frequency: "1/s", wavenumber: "1/m", velocity: "m/s", speed: "m/s" },
  ...{ acceleration: "m/s^2", momentum: "N s", force: "N", pressure: "Pa", energy: "J", power: "W" },
  ...{ action: "J s", angular_momentum: "J s", entropy: "J/K", charge: "C", voltage: "V" },
  ...{ electric_field: "V/m", magnetic_field: "T", magnetic_moment: "J/T", magnetic_flux: "Wb" },
  ...{ resistance: "ohm", capacitance: "F" },
});

export const dimensionNamed = (name: string): Quantity | undefined => defined(dimensions.get(name));
