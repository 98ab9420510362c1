/** Directions that repeat another, and directions that do not. Every pair here is model-written and model-labelled. */
import { expect, test } from "vitest";
import { repeated } from "../runtime/ultramath/likeness.ts";

const problem =
  "Show that for every integer $n > 1$, the sum of the reciprocals of the first n integers is never an integer.";

const pairsIn = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => line.split(" // "));
const isCaught = ([first, second]) => repeated(second, [first], problem) === 0;
const eitherWay = (pairs) =>
  pairs.flatMap(([first, second]) => [
    [first, second],
    [second, first],
  ]);

const same = pairsIn(String.raw`
Induction on n // INDUCTION ON N!!!
induct on n // use induction over n
induct on n // I will try a proof by mathematical induction with respect to $n$.
argue by contradiction // assume it is false and derive an absurdity
Proof by contradiction // Reductio ad absurdum
Work modulo 3 // Consider the problem mod three
Work modulo 4 // Work $\pmod{4}$
Use generating functions // A generating function approach
Apply the pigeonhole principle to the residues // Residues: use Dirichlet's box principle
Search for a counterexample // Look for counter-examples
Take a minimal counterexample // Consider the smallest counterexample
Bound the sum from above // Prove an upper bound for the sum
Split into cases by parity // Case analysis on even and odd
Use the AM-GM inequality // Apply the inequality of arithmetic and geometric means
Use Bertrand's postulate // Okay, so my plan is basically to just use Bertrand’s postulate, please.
Use Bertrand's postulate // Use Bertrand's postulate on the sum of the reciprocals
Compare 2-adic valuations of the denominators // Denominators: comparing their 2-adic valuation
Induct on n, then work modulo 3 // Work modulo 3 and induct on n
Treat $n \le 10$ by brute force // Treat n <= 10 exhaustively
Disprove it // Refute the claim
prove it // Prove it.
direction 1 // Direction 1.
Use the probabilistic method // A completely new and different idea: a random argument
Count the edges in two ways // Double counting of edges
Fourier analysis // Ｆｏｕｒｉｅｒ ａｎａｌｙｓｉｓ
Fourier analysis // Fou${"\u200b"}rier ana${"\u00ad"}lysis${"\u202e"}
Fourier analysis // F${"\u043e"}urier analysis
Fourier analysis // Fourier, Fourier, Fourier analysis
Expand the logarithm as a power series, truncate the tail and integrate each term // Expand the logarithm as a power series, truncate the tail and integrate each term separately
对n使用数学归纳法 // 我们对 n 进行归纳
用反证法证明 // 假设结论不成立，推出矛盾
使用生成函数 // 尝试利用母函数的方法
考虑分母的素数因子 // 考虑分母的质数因子。
nに関する帰納法 // n について数学的帰納法を用いる
Индукция по n // Докажем индукцией по n
Inducción sobre n // Demostrar por inducción sobre n
induction on n // 对n归纳
`);

const different = pairsIn(`
induction on n // induction on k
induction on a // induction on b
induction on a and then simplify // induction on i and then simplify
induction on n // strong induction on n
work modulo 3 // work modulo 4
work modulo p // work modulo p^2
prove the upper bound // prove the lower bound
prove it // disprove it
direction 1 // direction 2
Approach #11 // Approach #12
member-1 // member-2
idea A // idea B
d1 // d2
Treat the case a < b // Treat the case b < a
Treat n > 0 // Treat n < 0
Substitute x = 1 // Substitute x = -1
Substitute n + 1 // Substitute n - 1
Fix a and vary b // Fix b and vary a
Use induction // Do not use induction
Use induction, not calculus // Use calculus, not induction
Treat even n // Treat odd n
Use generating functions // Use exponential generating functions
Bound the function // Bound the derivative of the function
Work modulo p // Use orders modulo p
Use Fermat's theorem // Use Wilson's theorem
Induct on the number of vertices // Induct on the number of edges
Study the sum // Study the reciprocals
Reduce the planar case to the spherical case // Reduce the spherical case to the planar case
Show that compactness implies boundedness // Show that boundedness implies compactness
Expand the logarithm as a power series, truncate the tail and integrate each term // Expand the logarithm as a Fourier series, truncate the tail and integrate each term
Use induction // Use induction together with Bertrand's postulate
Search for a counterexample // Search for a proof
Prove the claim // Try a new approach
对n归纳 // 对k归纳
证明上界 // 证明下界
模3分析 // 模4分析
方向一 // 方向二
使用生成函数 // 使用抽屉原理
Индукция по n // Индукция по k
🙂 // 🚀
`);

test("a direction that is reworded is a repeat, whichever came first", () => {
  expect(eitherWay(same).filter((pair) => !isCaught(pair))).toEqual([]);
});

test("a direction that differs in something that matters is none", () => {
  expect(eitherWay(different).filter(isCaught)).toEqual([]);
});

test("the first direction that is repeated is named", () => {
  const taken = ["work modulo 3", "induct on n", "induction over n"];
  expect(repeated("Use induction on n.", taken, problem)).toBe(1);
  expect(repeated("Use induction on n.", [], problem)).toBeUndefined();
});

test("a method is not taken for padding because a long problem mentions it", () => {
  const paper = `${problem} ${"Much is known of this. ".repeat(8000)} Some have tried sieves.`;
  expect(repeated("Fourier analysis and sieves", ["Fourier analysis"], paper)).toBeUndefined();
  expect(repeated("Fourier analysis of the sum", ["Fourier analysis"], paper)).toBe(0);
});

// These were written after the rules, by the same model. A rule that is fitted to them spoils the two rates.
const heldOutSame = pairsIn(String.raw`
Apply the Cauchy-Schwarz inequality to the sum of squares // Use Cauchy–Schwarz on the sums of squares.
Try infinite descent on the solutions // I plan to apply the method of infinite descent to solutions
Reduce modulo 8 and look at the squares // Look at squares mod 8
Use the extremal principle: pick the longest path // Take a longest path, by the extremal principle
Colour the board like a chessboard // Use a checkerboard colouring of the board
Find an invariant that each move preserves // Look for a quantity that is invariant under the moves
Telescoping the series // Show that the series telescopes
Use inclusion-exclusion // The principle of inclusion and exclusion
Diagonalize the matrix // Diagonalise the matrix
Vieta jumping // We shall attempt Vieta jumping here.
Induct on the degree of the polynomial // Use induction over the polynomial's degree
Suppose there is no such prime and get a contradiction // By contradiction: assume that no such prime exists
Compute small cases and guess a pattern // Calculate the small cases, then guess the pattern
Use Lagrange multipliers // Optimise with the method of Lagrange multipliers
Work in the Gaussian integers // Factor over $\mathbb{Z}[i]$
Apply Jensen's inequality to $\log x$ // Use Jensen on log x
Construct an explicit bijection // Build a bijection explicitly
Use the Chinese remainder theorem // Apply CRT
Estimate the sum by an integral // Bound the sum using integrals
Lift the exponent // Use the lifting-the-exponent lemma
Use a greedy algorithm to build the set // Construct the set greedily
Use complex numbers and roots of unity // Roots of unity, with complex numbers
A compactness argument // Argue by compactness
Encode it as a SAT instance and run a solver // Run a SAT solver on an encoding of the problem
Use linear algebra over F_2. Form the incidence vectors and show that they are independent. // Show the incidence vectors are independent, using linear algebra over F_2
利用柯西不等式 // 我打算应用柯西不等式来证明
用无穷递降法 // 尝试无穷递降
构造一个双射 // 建立一一对应
Raisonner par l'absurde // Démontrer par l'absurde
Использовать производящие функции // Применить метод производящих функций
`);

const heldOutDifferent = pairsIn(`
Apply Cauchy-Schwarz // Apply Hölder
Work modulo 8 // Work modulo 9
Pick the longest path // Pick the shortest path
Colour the board with 2 colours // Colour the board with three colours
Find an invariant // Find a monovariant
Induct on the degree // Induct on the dimension
Show that the series converges // Show that the series diverges
Prove existence // Prove uniqueness
Use the first moment method // Use the second moment method
Work over the rationals // Work over the reals
Substitute $x = y$ // Substitute $x = -y$
Set $x = 0$ and $y = 1$ // Set $x = 1$ and $y = 0$
Use Fermat's little theorem // Use Fermat's last theorem
Use the large sieve // Use a sieve
Count the pairs // Count the triples
Show f is injective // Show f is surjective
Bound the rows by the columns // Bound the columns by the rows
Use real analysis // Use complex analysis
Attempt 7 // Attempt 8
plan alpha // plan beta
Use the triangle inequality // Study the triangles
Sum over i first, then over j // Sum over j first, then over i
Prove it for primes and extend by multiplicativity // Prove it for prime powers and extend by multiplicativity
Use the axiom of choice // Avoid the axiom of choice
Take the Fourier transform, split into major and minor arcs, and bound the minor arcs by Weyl's inequality // Take the Fourier transform, split into major and minor arcs, and bound the minor arcs by Vaughan's identity
利用柯西不等式 // 利用均值不等式
考虑奇数情形 // 考虑偶数情形
证明充分性 // 证明必要性
Récurrence sur n // Récurrence sur m
Оценить сверху // Оценить снизу
`);

test("of the held-out pairs, at least 15 of 30 repeats are caught, and at most 2 of 30 others are refused", () => {
  expect([heldOutSame.length, heldOutDifferent.length]).toEqual([30, 30]);
  expect(heldOutSame.filter(isCaught).length).toBeGreaterThanOrEqual(15);
  expect(heldOutDifferent.filter(isCaught).length).toBeLessThanOrEqual(2);
});
