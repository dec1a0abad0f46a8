// What the page can tell of a file before the server has it.

/** A dropped folder arrives as a File, whose failed upload would look like a network fault. @param {File} file */
export async function isReadable(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
    return true;
  } catch {
    return false;
  }
}
