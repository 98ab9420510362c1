/** Every server has its own words for a prompt that does not fit, alone or with the reply that was asked for. */

const wordings = [
  /context[_ ](?:length|size|window)[_ ](?:has been |was |is )?exceeded|exceed_context_size/i,
  /exceeds? (?:the |this )?(?:model's |available |maximum |max )*context (?:size|length|window|limit)/i,
  /maximum (?:context|prompt|model) length/i,
  /(?:prompt|input) (?:is )?too long/i,
  /(?:longer|greater) than (?:the )?(?:model's )?(?:context length|max_model_len)/i,
  /context length (?:of|is) only|context shift is disabled/i,
  /input token count.{0,40}exceeds the maximum/i,
];

const windows = [
  /"n_ctx": ?(\d+)/,
  /context (?:size|length|window)(?: is| of)?(?: only)? \(?(\d+)/i,
  /(?:prompt|model) length (?:is|of) (\d+)/i,
  /max_model_len\D{0,20}(\d+)/,
  /\d(?: tokens)? > (\d+)/,
  /tokens allowed \((\d+)/,
];

/** llama.cpp has used status 500, and a proxy's 413 has no words at all. A 429 is about rates, whatever it says. */
export function overflowIn(status: number | undefined, words: string): { window?: number } | undefined {
  if (status === 429 || (status !== 413 && !wordings.some((wording) => wording.test(words))))
    return undefined;
  const plain = words.replace(/(?<=\d),(?=\d{3}\b)/g, "");
  return { window: windows.map((pattern) => Number(pattern.exec(plain)?.[1])).find(Boolean) };
}
