// The text of each outermost object in a stream of JSON, since a whole export can be too long for one string.
const [QUOTE, BACKSLASH, OPEN, CLOSE] = [...'"\\{}'].map((character) => character.charCodeAt(0));

export async function* objectsIn(stream, onBytes) {
  const [reader, decoder] = [stream.getReader(), new TextDecoder()];
  let [depth, isQuoted, isEscaped, begun] = [0, false, false, ""];
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const text = decoder.decode(read.value, { stream: true });
    let start = 0;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (isEscaped) isEscaped = false;
      else if (code === QUOTE) isQuoted = !isQuoted;
      else if (isQuoted) isEscaped = code === BACKSLASH;
      else if (code === OPEN && depth++ === 0) start = at;
      else if (code === CLOSE && depth && --depth === 0) {
        yield begun + text.slice(start, at + 1);
        begun = "";
      }
    }
    if (depth) begun += text.slice(start);
    await onBytes(read.value.length);
  }
  if (depth) throw new Error("The JSON is cut off.");
}
