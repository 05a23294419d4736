// Spanish. Model-translated from ../strings.ts, and not reviewed by a native speaker.
import type { Strings } from '../strings';
import { minutes } from '../text/minutes';

const carryOn = 'Puedes seguir escribiendo.';

export default {
  product: 'Sayso',
  titleWithCard: 'Se necesita tu aprobación · Sayso',
  signedInAs: 'Sesión de',
  dismiss: 'Descartar',
  notSent: 'No llegó al servidor. Revisa tu conexión e inténtalo de nuevo.',
  reconnecting: 'Reconectando…',
  close: 'Cerrar',
  cancel: 'Cancelar',
  newTab: 'Abrir en otra pestaña',
  aiNotice: 'Hablas con una IA, que puede equivocarse. Sayso no guarda audio.',
  translated: 'Interfaz traducida por un modelo de IA.',

  gate: {
    signed_out: { title: 'No has iniciado sesión', text: 'Inicia sesión o abre tu enlace de acceso para empezar.' },
    expired: {
      title: 'Tu sesión ha caducado',
      text: 'Vuelve a iniciar sesión o abre un enlace nuevo para seguir donde lo dejaste.',
    },
    unreachable: { title: 'No se puede conectar con Sayso', text: 'Revisa tu conexión e inténtalo de nuevo.' },
    operator: '¿Ejecutas tú el servidor? La demostración muestra un enlace al arrancar.',
    signIn: 'Iniciar sesión',
    switchTo: (who: string) => `Este enlace inicia tu sesión como ${who}, en lugar de tu propia cuenta. ¿Continuar?`,
    relaunch: 'Abre Sayso de nuevo desde tu curso.',
    retry: 'Reintentar',
  },

  sidebar: {
    label: 'Conversaciones',
    assistant: 'Asistente',
    newThread: 'Nueva conversación',
    untitled: 'Conversación sin título',
    empty: 'Tus conversaciones se guardarán aquí.',
    older: 'Mostrar anteriores',
    lockedInCall: 'Cuelga para cambiar de conversación.',
    signOut: 'Cerrar sesión',
    console: 'Consola de administración',
  },

  welcome: {
    title: (assistant) => `Habla con ${assistant}`,
    titleTextOnly: (assistant) => `Chatea con ${assistant}`,
    text: 'Cuando una herramienta necesita tu permiso, ves exactamente qué haría antes de que se ejecute.',
    unknownAssistant: 'El asistente de ese enlace no está disponible aquí.',
    noAssistant: 'No hay ningún asistente disponible aquí.',
  },

  commands: {
    tryOne: 'Entiende frases como estas:',
    both: 'Es una demostración de órdenes, no un modelo de lenguaje.',
    voice: 'En las llamadas es una demostración de órdenes, no un modelo de lenguaje.',
    text: 'En el chat es una demostración de órdenes, no un modelo de lenguaje.',
    list: 'Qué puedes decir',
  },

  transcript: {
    label: 'Transcripción',
    user: 'Dijiste:',
    assistant: 'El asistente dijo:',
    notice: 'Aviso:',
    interrupted: 'Interrumpido',
    thinking: 'Pensando',
    latest: 'Ir al último mensaje',
    image: 'Imagen',
    captions: 'Subtítulos',
  },

  composer: {
    label: 'Mensaje',
    placeholder: 'Escribe un mensaje',
    placeholderWithCard: 'O escribe para cancelar',
    send: 'Enviar',
    stop: 'Detener',
  },

  call: {
    label: 'Llamada',
    start: 'Iniciar llamada',
    hangUp: 'Colgar',
    mute: 'Silenciar',
    unmute: 'Activar micrófono',
    pushToTalk: 'Pulsar para hablar',
    hold: 'Mantén para hablar',
    avatar: 'El avatar del asistente',
    soundOn: 'Activar el sonido',
    audioOnly: 'solo audio',
    transport: { webrtc: 'WebRTC', websocket: 'WebSocket' },
    state: {
      microphone: 'Esperando el micrófono',
      connecting: 'Conectando',
      reconnecting: 'Reconectando',
      listening: 'Escuchando',
      thinking: 'Pensando',
      speaking: 'Hablando',
      paused: 'Micrófono en pausa',
      silenced: 'Tu navegador ha bloqueado el sonido',
      muted: 'Silenciado',
      released: 'Mantén Espacio o el botón',
    },
  },

  callEnded: {
    mic_blocked: {
      title: 'El micrófono está bloqueado',
      text: `Permítelo en los ajustes del navegador para este sitio y vuelve a llamar. ${carryOn}`,
    },
    mic_site_blocked: {
      title: 'Este sitio bloquea el micrófono',
      text: `La página que contiene a esta no lo permite, sean cuales sean tus ajustes. En otra pestaña sí se puede usar. ${carryOn}`,
    },
    mic_missing: { title: 'No se encontró ningún micrófono', text: `Conecta uno y vuelve a llamar. ${carryOn}` },
    mic_busy: {
      title: 'El micrófono no se pudo iniciar',
      text: `Puede que otra aplicación lo esté usando. ${carryOn}`,
    },
    mic_insecure: {
      title: 'Las llamadas necesitan una página segura',
      text: `Los navegadores solo permiten el micrófono con HTTPS o en localhost. ${carryOn}`,
    },
    mic_lost: { title: 'El micrófono se desconectó', text: carryOn },
    audio_failed: {
      title: 'El audio de la llamada no llega',
      text: `Puede que tu red no funcione o bloquee las llamadas. ${carryOn}`,
    },
    refused: { title: 'No se pudo iniciar la llamada', text: carryOn },
    provider_failed: { title: 'El servicio de voz falló', text: carryOn },
    continued_in_text: { title: 'La llamada pasó a texto', text: carryOn },
    dropped: { title: 'Se perdió la conexión', text: carryOn },
    replaced: { title: 'Esta conversación continuó en otro lugar', text: carryOn },
    idle: { title: 'La llamada terminó tras un largo silencio', text: carryOn },
    too_long: { title: 'La llamada alcanzó su límite de tiempo', text: carryOn },
    cap_reached: { title: 'Se alcanzó un límite diario', text: 'Tu conversación está guardada.' },
    ended_by_admin: { title: 'Un administrador terminó la llamada', text: carryOn },
    shutdown: { title: 'El servidor se está apagando', text: 'Tu conversación está guardada.' },
    error: { title: 'Algo falló en el servidor', text: carryOn },
  },

  card: {
    region: 'Solicitudes de aprobación',
    title: 'Necesita tu aprobación',
    announce: (tool, connector) => `Se necesita tu aprobación: ${tool}, en ${connector}.`,
    howToReach: 'Está encima del cuadro de mensaje.',
    soon: (tool) => `Quedan veinte segundos para responder sobre ${tool}.`,
    place: (place, count) => `${place} de ${count}`,
    on: 'en',
    elsewhere: 'De otra conversación',
    secondsLeft: (seconds) => (seconds < 60 ? `Quedan ${seconds} s` : `Quedan ${minutes(seconds)}`),
    approve: 'Aprobar',
    approveForConversation: 'Aprobar para esta conversación',
    deny: 'Rechazar',
    moreTime: 'Más tiempo',
    micPaused: 'Micrófono en pausa',
    pressAgain: 'Espera un momento y vuelve a pulsar.',
    ifUnanswered: 'Si no respondes, es un no.',
    arguments: 'Lo que se enviará',
    noArguments: 'Sin argumentos.',
    exact: 'JSON exacto',
    readable: 'Forma legible',
    scroll: 'Es largo. Desplázate para leerlo todo.',
    names: 'Sus argumentos:',
    hidden: 'Contiene caracteres invisibles o que cambian la dirección, mostrados como códigos.',
  },

  step: {
    result: 'Resultado',
    arguments: 'Argumentos',
    status: {
      waiting: 'En espera',
      running: 'En curso',
      succeeded: 'Hecho',
      failed: 'Falló',
      unknown: 'Sin respuesta',
    },
    state: {
      pending: 'Te está esperando',
      approved: 'Aprobado',
      denied: 'Rechazado',
      expired: 'Tiempo agotado',
      cancelled: 'Cancelado',
    },
    granted: 'Aprobado para esta conversación',
    run: {
      not_run: 'No se ejecutó nada.',
      running: 'En curso…',
      succeeded: 'Se ejecutó.',
      failed: 'Se ejecutó y falló.',
      unknown: 'Se envió, pero no hubo respuesta, así que puede haberse ejecutado.',
    },
    notYetRun: 'Aún no se ha ejecutado.',
  },

  grants: {
    button: (count) => `${count} ${count === 1 ? 'herramienta permitida' : 'herramientas permitidas'}`,
    title: 'Permitidas en esta conversación',
    text: 'Estas herramientas se ejecutan sin volver a preguntarte.',
    revoke: 'Revocar',
  },

  bubble: {
    signedOut: { title: 'Inicia sesión en este sitio', text: 'El asistente es para quienes han iniciado sesión aquí.' },
    refused: {
      title: 'Este sitio no pudo iniciar tu sesión',
      text: 'Inténtalo de nuevo. Si sigue ocurriendo, avisa al sitio.',
    },
    unavailable: { title: 'El asistente no está disponible', text: 'Inténtalo más tarde.' },
    obscured: 'Esta tarjeta está oculta en parte o es demasiado pequeña, así que no se puede aprobar aquí.',
  },

  views: { immersive: 'Vista inmersiva' },

  approvals: {
    title: 'Aprobaciones',
    pending: 'Pendientes de ti',
    nonePending: 'No tienes nada pendiente.',
    review: 'Revisar',
    history: 'Historial',
    noHistory: 'Lo que apruebes o rechaces aparecerá aquí.',
    open: 'Abrir la conversación',
  },

  thread: {
    menu: 'Opciones de la conversación',
    markdown: 'Exportar como Markdown',
    json: 'Exportar como JSON',
    delete: 'Eliminar conversación',
    confirm: '¿Eliminar esta conversación?',
    consequence:
      'Sus mensajes se eliminan para siempre. Los usos de herramientas quedan en tu historial de aprobaciones y en el registro de auditoría.',
  },

  settings: {
    title: 'Ajustes',
    language: 'Idioma',
    theme: 'Apariencia',
    themes: { auto: 'Igual que este dispositivo', light: 'Clara', dark: 'Oscura' },
    microphone: 'Micrófono',
    defaultMicrophone: 'Micrófono predeterminado',
    unnamedMicrophones: 'Tus micrófonos aparecerán cuando hayas permitido una llamada.',
    transcript: 'Mostrar la transcripción',
    transcriptHint:
      'Si la desactivas, solo se ve la última respuesta, y nada durante una llamada. La conversación se sigue guardando.',
    captions: 'Mostrar subtítulos en la vista inmersiva',
  },

  connections: {
    title: 'Conexiones',
    accounts: 'Tus cuentas',
    agents: 'Agentes externos',
    aboutAgents: 'Claude, Cursor u otro cliente MCP puede usar tus asistentes. Las aprobaciones siguen siendo tuyas.',
    connectAgent: 'Conectar un agente',
    noAccounts: 'Ninguna herramienta necesita una cuenta tuya.',
    connected: 'Conectada',
    notConnected: 'Sin conectar',
    needsAccess: 'Necesita más acceso',
    connect: 'Conectar',
    disconnect: 'Desconectar',
    proceed: 'Continuar para iniciar sesión',
    credentials: 'Tus credenciales',
    about:
      'Claves que las herramientas usan en tu nombre. El valor no vuelve a mostrarse y solo se envía a los servidores que indiques.',
    name: 'Nombre',
    value: 'Valor secreto',
    hosts: 'Servidores, separados por espacios',
    add: 'Añadir una credencial',
    save: 'Guardar',
    replace: 'Reemplazar',
    remove: 'Eliminar',
    confirmRemove: 'Eliminar para siempre',
  },
} satisfies Strings;
