import { execFileSync } from 'node:child_process';
import { accessSync } from 'node:fs';
import { root, saysoBinary, stageBinary } from './world';

export default function setup() {
  accessSync(saysoBinary);
  execFileSync('go', ['build', '-o', stageBinary, './internal/testkit/stage'], { cwd: root, stdio: 'inherit' });
}
