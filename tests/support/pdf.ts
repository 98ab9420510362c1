/** Writes small PDFs. */
export const stream = (content, more = "") =>
  `<< /Length ${content.length} ${more} >>\nstream\n${content}\nendstream`;

export const lines = (...texts) =>
  `BT /F 10 Tf 12 TL 50 780 Td ${texts.map((text) => `(${text}) '`).join(" ")} ET`;

/** A page is its drawing commands, or `{ object }`. `objects` are numbered from 5. */
export function pdfOf(pages, { info = "", trailer = "", resources = "", objects = [], font } = {}) {
  const first = 5 + objects.length;
  const kids = pages.map((_, index) => `${first + 2 * index} 0 R`).join(" ");
  const all = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Kids [${kids}] /Count ${pages.length} /MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> ${resources} >> >>`,
    font ?? "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    `<< ${info} >>`,
    ...objects,
    ...pages.flatMap((page, index) => [
      `<< /Type /Page /Parent 2 0 R /Contents ${first + 2 * index + 1} 0 R >>`,
      page.object ?? stream(page),
    ]),
  ];
  let text = "%PDF-1.4\n";
  let table = `xref\n0 ${all.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of all.entries()) {
    table += `${String(text.length).padStart(10, "0")} 00000 n \n`;
    text += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const end = `trailer\n<< /Size ${all.length + 1} /Root 1 0 R /Info 4 0 R ${trailer} >>\nstartxref\n${text.length}\n%%EOF\n`;
  return Buffer.from(text + table + end, "latin1");
}
