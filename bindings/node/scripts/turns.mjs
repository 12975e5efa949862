// Times programs that take turns with the whole machine.
//
// The speed of a shared machine drifts by more, from one second to the next, than the costs that are
// to be measured. Programs that alternate in short turns meet the same drift.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';

const TURN_MS = 100;

/** A program with a clock that runs only during its turns. */
export class Runner {
  output = '';
  hasEnded = false;
  /** The milliseconds that it has had. */
  elapsed = 0;
  /** What its clock showed when it printed `mark`. */
  markedAt;

  #child;
  #closed;
  #turnBegan;

  /** `spawn` starts the program as the leader of a process group. */
  constructor(spawn, mark) {
    this.spawn = spawn;
    this.mark = mark;
  }

  async takeTurn() {
    if (this.#child) this.#signal('SIGCONT');
    else this.#start();
    this.#turnBegan = performance.now();
    const ending = await Promise.race([this.#closed, setTimeout(TURN_MS)]);
    this.#signal('SIGSTOP');
    this.elapsed = this.#clock;
    this.#turnBegan = undefined;
    if (!ending) return;
    this.hasEnded = true;
    assert.equal(ending[0], 0, this.output);
  }

  get #clock() {
    return this.elapsed + (this.#turnBegan ? performance.now() - this.#turnBegan : 0);
  }

  #start() {
    this.#child = this.spawn();
    // A stopped process would outlive an interrupted benchmark.
    const kill = () => this.#signal('SIGKILL');
    process.on('exit', kill);
    this.#closed = once(this.#child, 'close').finally(() => process.off('exit', kill));
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.output += text;
        if (text.includes(this.mark)) this.markedAt ??= this.#clock;
      });
    }
  }

  #signal(name) {
    try {
      process.kill(-this.#child.pid, name);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}

/** Runs all of `runners` to their ends. */
export async function takeTurns(runners) {
  while (runners.some((runner) => !runner.hasEnded)) {
    for (const runner of runners) if (!runner.hasEnded) await runner.takeTurn();
  }
}
