export const administers = (role?: string) => role === 'owner' || role === 'admin';
