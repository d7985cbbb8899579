// Lists a zip from its directory, and streams one member. The rest of the file is never read.
const END = 0x06054b50;
const END64_LOCATOR = 0x07064b50;
const ENTRY = 0x02014b50;
const TOO_BIG = 0xffffffff;

const view = async (file, start, end) => new DataView(await file.slice(start, end).arrayBuffer());
const u16 = (data, at) => data.getUint16(at, true);
const u32 = (data, at) => data.getUint32(at, true);
const u64 = (data, at) => Number(data.getBigUint64(at, true));

export const isZip = async (file) => (await file.slice(0, 2).text()) === "PK";

async function directory(file) {
  const tail = await view(file, Math.max(0, file.size - 66_000));
  let at = tail.byteLength - 22;
  while (at >= 0 && u32(tail, at) !== END) at--;
  if (at < 0) throw new Error("The zip has no directory.");
  let [size, start] = [u32(tail, at + 12), u32(tail, at + 16)];
  if (at >= 20 && u32(tail, at - 20) === END64_LOCATOR) {
    const place = u64(tail, at - 12);
    const end = await view(file, place, place + 56);
    [size, start] = [u64(end, 40), u64(end, 48)];
  }
  return view(file, start, start + size);
}

export async function members(file) {
  const data = await directory(file);
  const found = [];
  for (let at = 0; at + 46 <= data.byteLength && u32(data, at) === ENTRY; ) {
    const extras = at + 46 + u16(data, at + 28);
    const end = extras + u16(data, at + 30);
    let figures = [24, 20, 42].map((field) => u32(data, at + field));
    for (let extra = extras; extra + 4 <= end; extra += 4 + u16(data, extra + 2)) {
      // Zip64 gives, in this order, the figures that did not fit.
      let next = extra - 4;
      if (u16(data, extra) !== 1) continue;
      figures = figures.map((value) => {
        if (value !== TOO_BIG) return value;
        next += 8;
        return u64(data, next);
      });
    }
    const [size, packed, offset] = figures;
    const name = new TextDecoder().decode(data.buffer.slice(at + 46, extras));
    found.push({ name, size, ...opener(file, offset, packed, u16(data, at + 10)) });
    at = end + u16(data, at + 32);
  }
  return found;
}

function opener(file, offset, packed, method) {
  async function stored() {
    const head = await view(file, offset, offset + 30);
    const start = offset + 30 + u16(head, 26) + u16(head, 28);
    return file.slice(start, start + packed);
  }
  if (method === 0) return { stream: async () => (await stored()).stream(), blob: stored };
  const stream = async () => (await stored()).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  return { stream, blob: async () => new Response(await stream()).blob() };
}
