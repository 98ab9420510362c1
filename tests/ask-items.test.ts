import { expect, test } from "vitest";
import { itemsOf, numeralsIn } from "../runtime/ask/items.ts";
import { languageOf } from "../runtime/ask/language.ts";
import { locate } from "../runtime/ask/quotes.ts";
import { claimsOf } from "../runtime/ask/stages/extract.ts";

const r = String.raw;
const found = (answer) =>
  itemsOf(answer).map(({ pieces }) => pieces.map((at) => answer.slice(...at)).join(" & "));

test.each([
  [r`Open \( and \[ never closed, then \(a = b\) and \[c \\[2pt] = d\]`, ["a = b", r`c \\[2pt] = d`]],
  [r`So $[x,p]=i\hbar$ and $L_z$ acts on $|0\rangle$ or $x^2$.`, [r`[x,p]=i\hbar`]],
  [r`$$a = b + 1 = c.$$`, ["a = b + 1", "b + 1 = c"]],
  [r`\[ \sum_{n=0}^\infty q^n \approx 2, \quad q \le 1 \]`, [r`\sum_{n=0}^\infty q^n \approx 2`, r`q \le 1`]],
  [r`\begin{align} a &= b \\ &= c \\ d &= e \end{align}`, ["a &= b", r`b \\ &= c`, "d &= e"]],
  [r`$$\begin{aligned} a &= b \\ d &= e \end{aligned}$$`, ["a &= b", "d &= e"]],
  [
    r`\(M = \begin{pmatrix} 1 & 0 \\ 0 & 1 \end{pmatrix}\)`,
    [r`M = \begin{pmatrix} 1 & 0 \\ 0 & 1 \end{pmatrix}`],
  ],
  [r`$\langle 1,0|0,0\rangle = 1/2$`, [r`\langle 1,0|0,0\rangle = 1/2`]],
  [r`$x \in [0, 1) \Rightarrow x < 1$ and $(a = b$`, [r`x \in [0, 1) \Rightarrow x < 1`, "(a = b"]],
  [r`$\boxed{E = T = 7}, \quad c = d \quad (n = 3)$`, ["E = T", "T = 7", "c = d", "(n = 3)"]],
  [r`$E = 1, 2, 3$ and $N = 1,024 \quad \text{eV}$`, ["E = 1, 2, 3", r`N = 1,024 \quad \text{eV}`]],
  [
    r`\begin{align} a &= b \\ &\quad + 7 \\[4pt] &\le c \end{align}`,
    [r`a &= b \\ &\quad + 7 \\[4pt]`, r`b \\ &\quad + 7 \\[4pt] &\le c`],
  ],
  [r`$f = \begin{cases} 2, & x<0 \\ 3 \end{cases}$`, [r`f = \begin{cases} 2, & x<0 \\ 3 \end{cases}`]],
  [r`$\left|a\right> = b \;\Longrightarrow\; c \lesssim d$`, [r`\left|a\right> = b`, r`c \lesssim d`]],
  ["So:\n<x^2> = 5\nx ≃ y", ["<x^2> = 5", "x ≃ y"]],
  [r`The gap is $\hbar\omega$. 简并度为 $n^2$。We get $$\pi$$`, [r`\hbar\omega`, "n^2", r`\pi`]],
  [r`The state is $\psi_n(x)$, with $S_+$ and $E_{n=2}$. 因为 $x^2$ 是偶函数`, []],
  ["The total is spin 1. It is .5, or ４.\n\n42.\nThe phase is π", ["1", ".5 & ４", "42", "π"]],
  ["### 2.1 Details\nUsing (2) and 式(3), for a spin 1/2 particle in units of ħ.", []],
  [r`The energy is $\hbar\omega/2$, or 13.6eV. It has 3 nodes.`, [r`\hbar\omega/2 & 13.6`, "3"]],
  ["In plain text: E = mc^2. Also (n = 4).", ["E = mc^2", "Also (n = 4)"]],
  ["基态能量是 -13.6 eV，且 $r=a$。", ["13.6", "r=a"]],
  ["In this case 3 levels remain, with real part 12. See case 2.", ["3 & 12"]],
  ["Note that equation (3) holds, and that Eq. (12) follows.", []],
  ["## Step 1\n1. A spin-1/2 in 3D, see Eq. (2).\n> 第 2 步", []],
])("the equations and values of %s are found by code", (answer, expected) => {
  expect(found(answer)).toEqual(expected);
});

test("a claim takes an equation only if its quote has all of that one and no other", () => {
  const answer = "We have $a = 12$ and $b = 2.50$, so $c = d = 7$. It is bound.";
  const claims = claimsOf(answer, [
    { quote: "$a=12$", text: "a is twelve", kind: "statement" },
    { quote: "$b = 2.50$, so $c = d = 7$", text: "all the rest", kind: "equation" },
    { quote: "= 7", text: "a part", kind: "equation" },
    { quote: "It is bound", text: "bound", kind: "statement" },
    { quote: "It is free", text: "invented", kind: "statement" },
  ]);
  expect(claims.map(({ id, quote, kind, numerals }) => [id, quote, kind, numerals])).toEqual([
    ["c1", "$a = 12$", "equation", ["12"]],
    ["c2", "b = 2.50", "equation", ["25"]],
    ["c3", "c = d", "equation", []],
    ["c4", "d = 7", "equation", []],
    ["c5", "It is bound", "statement", []],
  ]);
});

test("a quote may differ in spacing and in backslashes that JSON ate, and in nothing else", () => {
  const answer = r`Thus $E =  \frac{\nabla}{2}$.`;
  expect(answer.slice(...locate(answer, "E=\frac{\nabla}{2}"))).toBe(r`E =  \frac{\nabla}{2}`);
  for (const quote of [r`E = \frac{\nabla}{4}`, "thus", " ", ""])
    expect(locate(answer, quote)).toBeUndefined();
});

test("the digits that a call must keep are those that no rewriting would change", () => {
  expect(numeralsIn(r`\frac12 H_{12} |11\rangle + 39 + 0.250 + 1.6\times10^{-19} + 1,024`)).toEqual([
    "39",
    "25",
    "16",
    "19",
    "1024",
  ]);
});

test("an equation's tag is none of its digits, and a number between a bra and a bar is one", () => {
  expect(numeralsIn(r`\langle x \rangle = 37 |c|^2 \tag{12}`)).toEqual(["37"]);
});

test("the language goes by the words outside formulas", () => {
  expect(languageOf(r`求 $\langle x \rangle + \text{some long words here}$ 的值`)).toBe("zh");
  expect(languageOf("What does 谐振子 mean, and what is its ground state energy?")).toBe("en");
  expect(languageOf("计算 sin(theta)*cos(theta)*exp(phi)")).toBe("zh");
  expect(languageOf("**Find the energy**")).toBe("en");
  expect(languageOf("[x,p]=?")).toBeUndefined();
});
