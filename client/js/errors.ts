export class GazedError extends Error {
  override name = "GazedError";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Whether a request failed for want of a daemon, and not because one refused it. */
export const isOutage = (error: unknown) =>
  error instanceof GazedError && ["timeout", "disconnected"].includes(error.code);

const warned = new Set<string>();

/** Each text once, since its cause may recur at a tracker's rate. */
export function warnOnce(text: string) {
  if (!warned.has(text)) console.warn(text);
  warned.add(text);
}
