// The launcher speaks before the frame and its translations have loaded. All but the English is model-translated.

export type Words = [name: string, approval: string, inCall: string, unavailable: string];

const english: Words = ['AI assistant', 'Approval needed', 'In a call', 'The assistant is not available here.'];

const translations = new Map<string, Words>([
  ['es', ['Asistente de IA', 'Se necesita aprobación', 'En llamada', 'El asistente no está disponible aquí.']],
  ['fr', ['Assistant IA', 'Approbation requise', 'Appel en cours', 'L’assistant n’est pas disponible ici.']],
  ['ar', ['المساعد الذكي', 'الموافقة مطلوبة', 'في مكالمة', 'المساعد غير متاح هنا.']],
]);

export const wordsFor = (tag: string) => translations.get(tag.toLowerCase().split(/[-_]/)[0]!) ?? english;
