import type { ServerEvent } from '../protocol/types';

/** What has been typed in a call and is not yet in its transcript, so that neither a drop nor a move loses it. */
export class Typed {
  private unheard: string[] = [];
  /** What was sent on earlier sockets. */
  private doubtful: string[] = [];

  constructor(private readonly transmit: (text: string) => boolean) {}

  send(text: string): boolean {
    const sent = this.transmit(text);
    if (sent) this.unheard.push(text);
    return sent;
  }

  /** A new call has heard nothing. One that is resumed repeats its transcript first. */
  opened(newCall: boolean) {
    this.doubtful.push(...this.unheard.splice(0));
    if (newCall) this.resend();
  }

  note(event: ServerEvent) {
    switch (event.type) {
      case 'transcript': {
        const { role, text } = event.message;
        if (role === 'user') [this.doubtful, this.unheard].find(([oldest]) => oldest?.trim() === text)?.shift();
        break;
      }
      case 'error':
        if (event.error.code === 'bad_text') this.unheard.shift();
        break;
      case 'call.started': // nothing is repeated before it, so there is no telling
        this.doubtful = [];
        break;
      case 'mic.paused':
      case 'mic.resumed':
        this.resend();
    }
  }

  private resend() {
    for (const text of this.doubtful.splice(0)) this.send(text);
  }
}
