/** The words of directions that say the same, or nothing. Each entry is lower case, and `|` parts its spellings. */

/** Whole phrases, tried in order, before a text is cut into words. */
export const phrases: [RegExp, string][] = [
  [
    /\b(?:assum|suppos)\w*(?: \w+){0,4}? (?:false|fails?|not (?:true|hold)|otherwise|contrary|opposite|negation)\b|\bsuppose not\b|\breductio(?: ad absurdum)?\b|\bindirect(?:ly| proof| argument)\b/g,
    "contradiction",
  ],
  [/\bcounter[ -]examples?\b/g, "counterexample"],
  [/\bpigeon[ -]?holes?\b|\b(?:dirichlet(?:'s)? )?(?:box|drawer) principle\b/g, "pigeonhole"],
  [/\bbrute[ -]force\b|\bexhaustive(?:ly)?\b/g, "exhaustive"],
  [/\bfrom above\b/g, "upper"],
  [/\bfrom below\b/g, "lower"],
  [/\b(?:strong|complete|course[ -]of[ -]values) induction\b/g, "strong induction"],
  [/\bmathematical induction\b/g, "induction"],
  [/\b(?:even (?:and|or) odd|odd (?:and|or) even)\b/g, "parity"],
  [
    /\b(?:split|break|divid|separat)\w*(?: \w+){0,3}? into cases\b|\bcase[ -](?:split|distinction|analysis|work)\b/g,
    "cases",
  ],
  [/\bam[ -]?gm\b|\barithmetic(?: mean)?(?:-| and | )geometric means?\b/g, "amgm"],
  [/\bcrt\b/g, "chinese remainder"],
  [
    /\bwlog\b|\bin order to\b|\blook(?:ing)? at\b|\bby means of\b|に関する|について|\bwithout loss of generality\b/g,
    "",
  ],
  [/\b(?:show|prov)\w*(?: \w+){0,3}? (?:is|be) false\b/g, "disprove"],
  [/\bdouble[ -]count\w*/g, "double count"],
  [/(?<=\bcount\w*(?: \w+){0,4}) in two (?:different )?ways\b/g, " double"],
  [/n't\b|\bcannot\b/g, " not"],
  [/'(?:s|ll|d|m|re|ve)\b/g, ""],
  [/(?:数学)?归纳法?|(?:數學)?歸納法?|(?:数学的)?帰納法/g, " induction "],
  [/反证法?|反證法?|归谬法?|背理法|矛盾|假设.{0,4}不成立/g, " contradiction "],
  [/反例/g, " counterexample "],
  [/(?:抽屉|鸽巢|鸽笼|鳩の巣)(?:原理|原则)?/g, " pigeonhole "],
  [/生成函数|母函数|母関数/g, " generating function "],
  [/质数/g, "素数"],
];

/** Each stands for the first of its line. */
export const synonyms = [
  "induction|induct|inductive|inductively|inducción|induktion|индукция|индукцию|индукцией|индукции|récurrence",
  "contradiction|contradict|absurd|absurdity|absurde|absurdo|contradicción|widerspruch|противного|противоречие",
  "contrapositive|contraposition",
  "modulo|mod|pmod|bmod|modulus",
  "disprove|refute|falsify",
  "minimal|minimum|smallest|least",
  "maximal|maximum|largest|greatest|biggest",
  "bound|estimate",
  "search|look|seek|hunt|find",
  "construct|build|exhibit",
  "check|test|verify",
  "compute|calculate|evaluate|computation|calculation",
  "factor|factorize|factorise|factorization|factorisation",
  "probabilistic|random|randomly",
  "symmetry|symmetric",
  "geometry|geometric",
  "cases|casework",
  "rewrite|recast|reformulate|restate|rephrase|express|translate",
  "not|no|never|without|avoid|non|instead|rather|不|非|没有|не|без|nicht|ohne|sans|pas",
  ..."zero one two three four five six seven eight nine ten".split(" ").map((word, at) => `${at}|${word}`),
];

/** General lists of stop words hold "not", "above", "two" and single letters, which matter here. */
export const filler = [
  "an the this that these those it its we us our my me you your they them their there here of on in over to for with by via",
  "from at as into upon onto about through along across and or but so then thus hence therefore also too is are be been being",
  "was were will would shall should can could may might must do does did doing done has have had having let lets please just",
  "simply really very quite basically actually essentially maybe perhaps probably hopefully carefully clearly well okay ok now",
  "which what how whether when where if some any such think believe want like going go plan intend propose suggest aim goal",
  "try attempt use using employ apply utilize utilise invoke exploit leverage perform carry out run make take give get obtain",
  "derive deduce reach arrive lead yield proceed work consider study examine investigate explore analyse analyze analysis",
  "prove proof show establish demonstrate argue argument reason solve attack tackle approach method technique strategy idea",
  "direction way principle theorem inequality trick tool standard usual classical classic good best promising",
  "claim statement result problem conjecture question desired required given variable parameter respect based help see",
  "seems new different novel fresh completely entirely totally own time again thing need finish conclude holds true",
  "我 我们 的 了 地 对 对于 关于 用 使用 利用 运用 采用 应用 通过 进行 来 去 做 作 证明 尝试 试 试试 打算 计划 想 将 要 会 先 然后 并 和 与",
  "方法 法 这个 该 此 这 问题 命题 结论 考虑 可以 请 一个 是 在 把 得到 推出 导出 得出 从而 吧",
  "を に は が の で と する して し ます 使う 使って 用いる 用いて 証明 示す により よる",
  "el la los las de del por con sobre usar usando demostrar probar le les des du par sur avec une un utiliser démontrer",
  "der die das den dem ein eine einen mit durch über nach und wir beweis beweisen по на от мы доказать докажем использовать применить",
].flatMap((line) => line.split(" "));

/** Terms of mathematics that the stemmer would take for filler, or for one another. */
export const unstemmed = "derivative base directed leading complete total general generic generator".split(
  " ",
);

/** Two directions that differ in one of these are different, however long they are. */
export const decisive = [
  "not disprove counterexample contradiction contrapositive induction upper lower minimal maximal even odd left right",
  "positive negative finite infinite strong weak increasing decreasing convex concave necessary sufficient existence uniqueness",
  "converge diverge forward backward converse small large real complex rational irrational prime composite above below",
].flatMap((line) => line.split(" "));

/** Beside one of these, the order of the other words matters. */
export const directional = "reduce imply embed divide dominate replace before after than transfer → ⇒".split(
  " ",
);
