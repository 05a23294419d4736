// French. Model-translated from ../strings.ts, and not reviewed by a native speaker.
import type { Strings } from '../strings';
import { minutes } from '../text/minutes';

const carryOn = 'Vous pouvez continuer par écrit.';

export default {
  product: 'Sayso',
  titleWithCard: 'Approbation requise · Sayso',
  signedInAs: 'Session de',
  dismiss: 'Ignorer',
  notSent: 'Le serveur ne l’a pas reçu. Vérifiez votre connexion et réessayez.',
  reconnecting: 'Reconnexion…',
  close: 'Fermer',
  cancel: 'Annuler',
  newTab: 'Ouvrir dans un nouvel onglet',
  aiNotice: 'Vous parlez à une IA, qui peut se tromper. Sayso ne conserve aucun son.',
  translated: 'Interface traduite par un modèle d’IA.',

  gate: {
    signed_out: {
      title: 'Aucune session n’est ouverte',
      text: 'Connectez-vous ou ouvrez votre lien de connexion pour commencer.',
    },
    expired: {
      title: 'Votre session a expiré',
      text: 'Reconnectez-vous ou ouvrez un nouveau lien pour reprendre là où vous en étiez.',
    },
    unreachable: { title: 'Sayso est injoignable', text: 'Vérifiez votre connexion, puis réessayez.' },
    operator: 'Vous gérez le serveur\u00a0? La démo affiche un lien au démarrage.',
    signIn: 'Se connecter',
    switchTo: (who: string) => `Ce lien vous connecte en tant que ${who}, à la place de votre compte. Continuer ?`,
    relaunch: 'Rouvrez Sayso depuis votre cours.',
    retry: 'Réessayer',
  },

  sidebar: {
    label: 'Conversations',
    assistant: 'Assistant',
    newThread: 'Nouvelle conversation',
    untitled: 'Conversation sans titre',
    empty: 'Vos conversations seront conservées ici.',
    older: 'Afficher les précédentes',
    lockedInCall: 'Raccrochez pour changer de conversation.',
    signOut: 'Se déconnecter',
    console: 'Console d’administration',
  },

  welcome: {
    title: (assistant) => `Parlez à ${assistant}`,
    titleTextOnly: (assistant) => `Discutez avec ${assistant}`,
    text: 'Quand un outil a besoin de votre accord, vous voyez exactement ce qu’il ferait avant qu’il s’exécute.',
    unknownAssistant: 'L’assistant de ce lien n’est pas disponible ici.',
    noAssistant: 'Aucun assistant n’est disponible ici.',
  },

  commands: {
    tryOne: 'Elle comprend ce genre de phrases\u00a0:',
    both: 'Ceci est une démo à commandes, pas un modèle de langage.',
    voice: 'En appel, ceci est une démo à commandes, pas un modèle de langage.',
    text: 'À l’écrit, ceci est une démo à commandes, pas un modèle de langage.',
    list: 'Ce que vous pouvez dire',
  },

  transcript: {
    label: 'Transcription',
    user: 'Vous avez dit\u00a0:',
    assistant: 'L’assistant a dit\u00a0:',
    notice: 'Information\u00a0:',
    interrupted: 'Interrompu',
    thinking: 'Réfléchit',
    latest: 'Aller au dernier message',
    image: 'Image',
    captions: 'Sous-titres',
  },

  composer: {
    label: 'Message',
    placeholder: 'Écrivez un message',
    placeholderWithCard: 'Ou écrivez pour annuler',
    send: 'Envoyer',
    stop: 'Arrêter',
  },

  call: {
    label: 'Appel',
    start: 'Appeler',
    hangUp: 'Raccrocher',
    mute: 'Couper le micro',
    unmute: 'Activer le micro',
    pushToTalk: 'Appuyer pour parler',
    hold: 'Maintenir pour parler',
    avatar: 'L’avatar de l’assistant',
    soundOn: 'Activer le son',
    audioOnly: 'son uniquement',
    transport: { webrtc: 'WebRTC', websocket: 'WebSocket' },
    state: {
      microphone: 'En attente du micro',
      connecting: 'Connexion',
      reconnecting: 'Reconnexion',
      listening: 'À l’écoute',
      thinking: 'Réfléchit',
      speaking: 'Parle',
      paused: 'Micro en pause',
      silenced: 'Votre navigateur a bloqué le son',
      muted: 'Micro coupé',
      released: 'Maintenez Espace ou le bouton',
    },
  },

  callEnded: {
    mic_blocked: {
      title: 'Le micro est bloqué',
      text: `Autorisez-le pour ce site dans les réglages du navigateur, puis rappelez. ${carryOn}`,
    },
    mic_site_blocked: {
      title: 'Ce site bloque le micro',
      text: `La page qui contient celle-ci ne l’autorise pas, quels que soient vos réglages. Un nouvel onglet pourra l’utiliser. ${carryOn}`,
    },
    mic_missing: { title: 'Aucun micro n’a été trouvé', text: `Branchez-en un, puis rappelez. ${carryOn}` },
    mic_busy: { title: 'Le micro n’a pas démarré', text: `Une autre application l’utilise peut-être. ${carryOn}` },
    mic_insecure: {
      title: 'Les appels exigent une page sécurisée',
      text: `Les navigateurs n’autorisent le micro qu’en HTTPS ou sur localhost. ${carryOn}`,
    },
    mic_lost: { title: 'Le micro a été débranché', text: carryOn },
    audio_failed: {
      title: 'Le son de l’appel ne passe pas',
      text: `Votre réseau est peut-être en panne ou bloque les appels. ${carryOn}`,
    },
    refused: { title: 'L’appel n’a pas pu démarrer', text: carryOn },
    provider_failed: { title: 'Le service vocal est en panne', text: carryOn },
    continued_in_text: { title: 'L’appel se poursuit par écrit', text: carryOn },
    dropped: { title: 'La connexion a été perdue', text: carryOn },
    replaced: { title: 'Cette conversation a continué ailleurs', text: carryOn },
    idle: { title: 'L’appel a pris fin après un long silence', text: carryOn },
    too_long: { title: 'L’appel a atteint sa durée maximale', text: carryOn },
    cap_reached: { title: 'Une limite quotidienne est atteinte', text: 'Votre conversation est enregistrée.' },
    ended_by_admin: { title: 'Un administrateur a mis fin à l’appel', text: carryOn },
    shutdown: { title: 'Le serveur s’arrête', text: 'Votre conversation est enregistrée.' },
    error: { title: 'Une erreur est survenue sur le serveur', text: carryOn },
  },

  card: {
    region: 'Demandes d’approbation',
    title: 'Approbation requise',
    announce: (tool, connector) => `Approbation requise\u00a0: ${tool}, sur ${connector}.`,
    howToReach: 'La demande est au-dessus de la zone de message.',
    soon: (tool) => `Il reste vingt secondes pour répondre au sujet de ${tool}.`,
    place: (place, count) => `${place} sur ${count}`,
    on: 'sur',
    elsewhere: 'D’une autre conversation',
    secondsLeft: (seconds) => (seconds < 60 ? `Encore ${seconds} s` : `Encore ${minutes(seconds)}`),
    approve: 'Approuver',
    approveForConversation: 'Approuver pour cette conversation',
    deny: 'Refuser',
    moreTime: 'Plus de temps',
    micPaused: 'Micro en pause',
    pressAgain: 'Patientez un instant, puis appuyez de nouveau.',
    ifUnanswered: 'Sans réponse, c’est non.',
    arguments: 'Ce qui sera envoyé',
    noArguments: 'Aucun argument.',
    exact: 'JSON exact',
    readable: 'Forme lisible',
    scroll: 'C’est long. Faites défiler pour tout lire.',
    names: 'Ses arguments\u00a0:',
    hidden: 'Contient des caractères invisibles ou qui changent le sens d’écriture, affichés sous forme de codes.',
  },

  step: {
    result: 'Résultat',
    arguments: 'Arguments',
    status: {
      waiting: 'En attente',
      running: 'En cours',
      succeeded: 'Terminé',
      failed: 'Échec',
      unknown: 'Sans réponse',
    },
    state: {
      pending: 'Attend votre réponse',
      approved: 'Approuvé',
      denied: 'Refusé',
      expired: 'Délai dépassé',
      cancelled: 'Annulé',
    },
    granted: 'Approuvé pour cette conversation',
    run: {
      not_run: 'Rien n’a été exécuté.',
      running: 'En cours…',
      succeeded: 'L’outil a été exécuté.',
      failed: 'L’outil a été exécuté et a échoué.',
      unknown: 'La demande est partie sans réponse\u00a0: l’outil a peut-être été exécuté.',
    },
    notYetRun: 'L’outil n’a pas encore été exécuté.',
  },

  grants: {
    button: (count) => `${count} ${count === 1 ? 'outil autorisé' : 'outils autorisés'}`,
    title: 'Autorisés dans cette conversation',
    text: 'Ces outils s’exécutent sans redemander votre accord.',
    revoke: 'Révoquer',
  },

  bubble: {
    signedOut: { title: 'Connectez-vous à ce site', text: 'L’assistant est réservé aux personnes connectées ici.' },
    refused: {
      title: 'Ce site n’a pas pu vous connecter',
      text: 'Réessayez. Si le problème persiste, signalez-le au site.',
    },
    unavailable: { title: 'L’assistant n’est pas disponible', text: 'Réessayez plus tard.' },
    obscured: 'Cette carte est en partie masquée ou trop petite ; elle ne peut donc pas être approuvée ici.',
  },

  views: { immersive: 'Vue immersive' },

  approvals: {
    title: 'Approbations',
    pending: 'En attente de votre réponse',
    nonePending: 'Rien n’attend votre réponse.',
    review: 'Examiner',
    history: 'Historique',
    noHistory: 'Ce que vous approuvez ou refusez apparaîtra ici.',
    open: 'Ouvrir la conversation',
  },

  thread: {
    menu: 'Options de la conversation',
    markdown: 'Exporter en Markdown',
    json: 'Exporter en JSON',
    delete: 'Supprimer la conversation',
    confirm: 'Supprimer cette conversation\u00a0?',
    consequence:
      'Ses messages sont supprimés définitivement. Ses appels d’outils restent dans votre historique d’approbations et dans le journal d’audit.',
  },

  settings: {
    title: 'Réglages',
    language: 'Langue',
    theme: 'Apparence',
    themes: { auto: 'Comme cet appareil', light: 'Claire', dark: 'Sombre' },
    microphone: 'Micro',
    defaultMicrophone: 'Micro par défaut',
    unnamedMicrophones: 'Vos micros apparaissent une fois un appel autorisé.',
    transcript: 'Afficher la transcription',
    transcriptHint:
      'Sinon, seule la dernière réponse s’affiche, et rien pendant un appel. La conversation reste enregistrée.',
    captions: 'Afficher les sous-titres dans la vue immersive',
  },

  connections: {
    title: 'Connexions',
    accounts: 'Vos comptes',
    agents: 'Agents externes',
    aboutAgents: 'Claude, Cursor ou un autre client MCP peut utiliser vos assistants. Les approbations restent les vôtres.',
    connectAgent: 'Connecter un agent',
    noAccounts: 'Aucun outil n’a besoin de l’un de vos comptes.',
    connected: 'Connecté',
    notConnected: 'Non connecté',
    needsAccess: 'Demande plus d’accès',
    connect: 'Connecter',
    disconnect: 'Déconnecter',
    proceed: 'Continuer pour se connecter',
    credentials: 'Vos identifiants',
    about:
      'Des clés que les outils utilisent en votre nom. Une valeur n’est jamais réaffichée et ne va qu’aux hôtes indiqués.',
    name: 'Nom',
    value: 'Valeur secrète',
    hosts: 'Hôtes, séparés par des espaces',
    add: 'Ajouter un identifiant',
    save: 'Enregistrer',
    replace: 'Remplacer',
    remove: 'Supprimer',
    confirmRemove: 'Supprimer définitivement',
  },
} satisfies Strings;
