// Code generated from /openapi.json by "npm run console-types". DO NOT EDIT.

export interface Routes {
  'DELETE /v1/admin/api-keys/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/assistants/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/calls/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/connectors/{id}': {
    input: { path: { id: string }; query?: { confirm?: string } };
    answer: unknown;
  };
  'DELETE /v1/admin/invitations/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/learners/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/lti-platforms/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/mcp-secrets/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/members/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/admin/python-tools/{id}': {
    input: { path: { id: string }; query?: { confirm?: string } };
    answer: unknown;
  };
  'DELETE /v1/admin/sites/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/connections/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/credentials/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/mcp-secrets/{id}': { input: { path: { id: string } }; answer: unknown };
  'DELETE /v1/sessions/{id}': { input: { path: { id: string } }; answer: unknown };
  'GET /v1/admin/api-keys': { input: { query?: { before?: string; limit?: number } }; answer: ApiKeyList };
  'GET /v1/admin/approvals': { input: { query?: { before?: string; limit?: number } }; answer: PendingList };
  'GET /v1/admin/assistants': { input: object; answer: AssistantViewList };
  'GET /v1/admin/assistants/{id}': { input: { path: { id: string } }; answer: AssistantView };
  'GET /v1/admin/audit': {
    input: {
      query?: {
        before?: string;
        limit?: number;
        kind?: 'tool' | 'change';
        user?: string;
        connector?: string;
        tool?: string;
        decision?:
          'free' | 'grant' | 'approve' | 'approve_for_conversation' | 'deny' | 'expired' | 'cancelled' | 'refused';
        outcome?: 'waiting' | 'running' | 'succeeded' | 'failed' | 'unknown' | 'not_run';
        action?: string;
        since?: string;
        until?: string;
      };
    };
    answer: AuditPage;
  };
  'GET /v1/admin/audit/export': {
    input: {
      query?: {
        kind?: 'tool' | 'change';
        user?: string;
        connector?: string;
        tool?: string;
        decision?:
          'free' | 'grant' | 'approve' | 'approve_for_conversation' | 'deny' | 'expired' | 'cancelled' | 'refused';
        outcome?: 'waiting' | 'running' | 'succeeded' | 'failed' | 'unknown' | 'not_run';
        action?: string;
        since?: string;
        until?: string;
        format?: 'csv' | 'jsonl';
      };
    };
    answer: unknown;
  };
  'GET /v1/admin/calls': { input: object; answer: LiveCallList };
  'GET /v1/admin/caps': { input: object; answer: CapsReport };
  'GET /v1/admin/connectors': { input: object; answer: ConnectorList };
  'GET /v1/admin/connectors/{id}': { input: { path: { id: string } }; answer: ConnectorView };
  'GET /v1/admin/connectors/{id}/tools': { input: { path: { id: string } }; answer: ConnectorTools };
  'GET /v1/admin/connectors/{id}/uses': { input: { path: { id: string } }; answer: ConnectorUses };
  'GET /v1/admin/invitations': { input: { query?: { before?: string; limit?: number } }; answer: InvitationList };
  'GET /v1/admin/learners': { input: { query: { find: string } }; answer: HoldingList };
  'GET /v1/admin/learners/{id}/export': { input: { path: { id: string } }; answer: unknown };
  'GET /v1/admin/lti-platforms': { input: object; answer: PlatformList };
  'GET /v1/admin/lti-platforms/{id}': { input: { path: { id: string } }; answer: LtiPlatform };
  'GET /v1/admin/mcp-secrets': { input: { query?: { before?: string; limit?: number } }; answer: McpSecretList };
  'GET /v1/admin/members': {
    input: { query?: { before?: string; limit?: number; email?: string } };
    answer: MemberList;
  };
  'GET /v1/admin/providers': { input: object; answer: Providers };
  'GET /v1/admin/python-sandbox': { input: object; answer: PythonSandbox };
  'GET /v1/admin/python-tools': { input: object; answer: PythonToolList };
  'GET /v1/admin/python-tools/{id}': { input: { path: { id: string } }; answer: PythonTool };
  'GET /v1/admin/python-tools/{id}/diff': {
    input: { path: { id: string }; query: { from: number; to: number } };
    answer: PythonDiff;
  };
  'GET /v1/admin/python-tools/{id}/versions': {
    input: { path: { id: string }; query?: { before?: string; limit?: number } };
    answer: PythonVersionList;
  };
  'GET /v1/admin/retention': { input: object; answer: Retention };
  'GET /v1/admin/signing-secret': { input: object; answer: SigningSecret };
  'GET /v1/admin/sites': { input: object; answer: SiteList };
  'GET /v1/admin/sites/{id}': { input: { path: { id: string } }; answer: PartnerSite };
  'GET /v1/admin/timelines': { input: { query?: { before?: string; limit?: number } }; answer: CallHistory };
  'GET /v1/admin/timelines/{id}': { input: { path: { id: string } }; answer: CallTimeline };
  'GET /v1/admin/usage': { input: { query?: { days?: number; to?: string } }; answer: UsageReport };
  'GET /v1/auth/invitation': { input: { query: { code: string } }; answer: InvitationPreview };
  'GET /v1/auth/methods': { input: object; answer: SignInMethods };
  'GET /v1/auth/setup': { input: { query: { code: string } }; answer: SetupChoices };
  'GET /v1/connections': { input: object; answer: ConnectionList };
  'GET /v1/credentials': { input: object; answer: CredentialList };
  'GET /v1/mcp-secrets': { input: { query?: { before?: string; limit?: number } }; answer: McpSecretList };
  'GET /v1/me/export': { input: object; answer: unknown };
  'GET /v1/session': { input: object; answer: SessionInfo };
  'GET /v1/sessions': { input: object; answer: SessionList };
  'POST /v1/admin/api-keys': { input: { body: APIKeyRequest }; answer: CreatedAPIKey };
  'POST /v1/admin/assistants': { input: { body: AssistantForm }; answer: AssistantView };
  'POST /v1/admin/connections/start': { input: { body: ConnectionDraft }; answer: ConnectionStartBody };
  'POST /v1/admin/connector-tests': { input: { body: ConnectorTestForm }; answer: ConnectorTest };
  'POST /v1/admin/connectors': { input: { body: ConnectorForm }; answer: ConnectorView };
  'POST /v1/admin/connectors/{id}/review': {
    input: { path: { id: string }; body: ToolReview };
    answer: ConnectorTools;
  };
  'POST /v1/admin/invitations': { input: { body: InvitationRequest }; answer: CreatedInvitation };
  'POST /v1/admin/lti-platforms': { input: { body: PlatformSettings }; answer: LtiPlatform };
  'POST /v1/admin/manual-connector': { input: object; answer: ConnectorView };
  'POST /v1/admin/python-tests': { input: { body: PythonTestForm }; answer: PythonTest };
  'POST /v1/admin/python-tools': { input: { body: PythonToolForm }; answer: PythonTool };
  'POST /v1/admin/python-tools/{id}/restore': {
    input: { path: { id: string }; body: PythonRestore };
    answer: PythonTool;
  };
  'POST /v1/admin/signing-secret/regenerate': { input: { body: SigningRegeneration }; answer: SigningSecret };
  'POST /v1/admin/signing-secret/reveal': { input: object; answer: SigningSecret };
  'POST /v1/admin/sites': { input: { body: SiteSettings }; answer: PartnerSite };
  'POST /v1/admin/sites/{id}/preview-token': { input: { path: { id: string } }; answer: SiteToken };
  'POST /v1/admin/sites/{id}/secret': { input: { path: { id: string } }; answer: PartnerSite };
  'POST /v1/auth/accept-invitation': { input: { body: Acceptance }; answer: SessionToken };
  'POST /v1/auth/setup': { input: { body: SetupRequest }; answer: SessionToken };
  'POST /v1/auth/sign-in': { input: { body: PasswordSignIn }; answer: SessionToken };
  'POST /v1/connections/{id}/start': { input: { path: { id: string } }; answer: ConnectionStartBody };
  'POST /v1/credentials': { input: { body: NewCredential }; answer: Credential };
  'POST /v1/credentials/{id}/rotate': {
    input: { path: { id: string }; body: CredentialRotationBody };
    answer: Credential;
  };
  'POST /v1/mcp-secrets': { input: { body: MCPSecretRequest }; answer: CreatedMCPSecret };
  'POST /v1/session/leave': { input: object; answer: unknown };
  'POST /v1/session/oidc': { input: object; answer: unknown };
  'POST /v1/session/password': { input: { body: PasswordChange }; answer: unknown };
  'POST /v1/session/sign-out': { input: object; answer: unknown };
  'POST /v1/session/switch': { input: { body: WorkspaceChoice }; answer: SessionToken };
  'POST /v1/workspaces': { input: { body: WorkspaceRequest }; answer: SessionToken };
  'PUT /v1/admin/assistants/{id}': { input: { path: { id: string }; body: AssistantForm }; answer: AssistantView };
  'PUT /v1/admin/caps': { input: { body: Caps }; answer: unknown };
  'PUT /v1/admin/caps/sites/{id}': { input: { path: { id: string }; body: SiteCaps }; answer: unknown };
  'PUT /v1/admin/connectors/{id}': { input: { path: { id: string }; body: ConnectorForm }; answer: ConnectorView };
  'PUT /v1/admin/connectors/{id}/enabled': {
    input: { path: { id: string }; body: ConnectorSwitch };
    answer: ConnectorView;
  };
  'PUT /v1/admin/lti-platforms/{id}': { input: { path: { id: string }; body: PlatformSettings }; answer: LtiPlatform };
  'PUT /v1/admin/members/{id}': { input: { path: { id: string }; body: MemberRoleRequestBody }; answer: Member };
  'PUT /v1/admin/python-tools/{id}': { input: { path: { id: string }; body: PythonToolForm }; answer: PythonTool };
  'PUT /v1/admin/sites/{id}': { input: { path: { id: string }; body: SiteSettings }; answer: PartnerSite };
  'PUT /v1/admin/workspace': { input: { body: WorkspaceTitle }; answer: WorkspaceInfo };
  'PUT /v1/credentials/{id}/hosts': { input: { path: { id: string }; body: CredentialHostsBody }; answer: Credential };
}

export type ApiKeyList = { api_keys: APIKey[] | null; next?: string };

export type PendingList = { approvals: PendingCard[] | null; next?: string };

export type AssistantViewList = { assistants: AssistantView[] | null };

export type AssistantView = {
  attachments?: Attachment[] | null;
  declared: boolean;
  delegates?: string[] | null;
  greeting?: string;
  id: string;
  instructions?: string;
  language?: string;
  models?: AssistantModel[] | null;
  name: string;
  problems: string[] | null;
  prompts?: AssistantPrompts;
  roles?: string[] | null;
  title?: string;
  usable: boolean;
  voices?: AssistantVoice[] | null;
};

export type AuditPage = { entries: LogEntry[] | null; next?: string };

export type LiveCallList = { calls: LiveCall[] | null };

export type CapsReport = {
  allowed: Caps;
  busiest_learner: CapUse;
  chosen: Caps;
  effective: Caps;
  resets_at: string;
  sites: SiteCapStatus[];
  used: CapUse;
};

export type ConnectorList = { connectors: ConnectorView[] | null };

export type ConnectorView = {
  allow_anonymous?: boolean;
  counts: ToolCounts;
  created_by?: string;
  credentials: string[] | null;
  declared: boolean;
  description?: string;
  enabled?: boolean | null;
  headers?: ConnectorHeader[] | null;
  health: ConnectorHealth;
  id: string;
  name: string;
  oauth?: ConnectorOAuth;
  require_approval?: boolean | null;
  skip_approval?: string[] | null;
  timeout_seconds?: number;
  title?: string;
  tools?: string[] | null;
  transport?: string;
  url?: string;
};

export type ConnectorTools = { health: ConnectorHealth; missing: string[] | null; tools: ConnectorTool[] | null };

export type ConnectorUses = { assistants: ConnectorUse[] | null; grants: number };

export type InvitationList = { invitations: Invitation[] | null; next?: string };

export type HoldingList = { learners: Holding[] | null };

export type PlatformList = { platforms: LtiPlatform[] | null };

export type LtiPlatform = {
  assistant: string;
  auth_url: string;
  client_id?: string;
  created_at: string;
  deployment_ids?: string[] | null;
  enabled: boolean;
  id: string;
  issuer: string;
  jwks_url: string;
  origins: string[] | null;
  ready: boolean;
  title: string;
  tool: ToolAddresses;
  trust_email?: boolean;
};

export type McpSecretList = { next?: string; secrets: MCPSecret[] | null };

export type MemberList = { members: Member[] | null; next?: string };

export type Providers = { models: ModelProvider[] | null; voices: VoiceProvider[] | null };

export type PythonSandbox = { available: boolean; reason?: string };

export type PythonToolList = { tools: PythonTool[] | null };

export type PythonTool = {
  attachments?: PythonAttachment[] | null;
  code?: string;
  created_at: string;
  created_by: string;
  description: string;
  enabled?: boolean | null;
  id: string;
  name: string;
  require_approval?: boolean | null;
  schema_json: string;
  version: number;
};

export type PythonDiff = { diff: string };

export type PythonVersionList = { next?: string; versions: PythonVersion[] | null };

export type Retention = { audit: number; threads: number; timelines: number; usage: number };

export type SigningSecret = {
  created_at: string;
  key_id: string;
  previous_key_id?: string;
  previous_until?: string;
  secret?: string;
};

export type SiteList = { sites: PartnerSite[] | null };

export type PartnerSite = {
  anonymous?: AnonymousCaps;
  assistants: string[] | null;
  created_at: string;
  csp: string;
  declared: boolean;
  enabled: boolean;
  id: string;
  jwks_url?: string;
  origins: string[] | null;
  permissions_policy: string;
  secret?: string;
  snippet: string;
  title: string;
  trust_email?: boolean;
};

export type CallHistory = { calls: CallSummary[] | null; next?: string };

export type CallTimeline = {
  assistant: string;
  email?: string;
  failovers: number;
  first_sound_ms?: number;
  frames_concealed: number;
  frames_dropped: number;
  frames_received: number;
  id: string;
  length_ms: number;
  marks: CallMark[] | null;
  marks_left_out: number;
  provider?: string;
  reason?: string;
  setup_ms?: number;
  started_at: string;
  trace_id?: string;
  transport?: string;
  user: string;
};

export type UsageReport = {
  assistants: DayUsage[];
  from: string;
  providers: DayUsage[];
  to: string;
  workspace: DayUsage[];
};

export type InvitationPreview = {
  email: string;
  expires_at: string;
  reset: boolean;
  role: 'owner' | 'admin' | 'learner';
  title: string;
  workspace: string;
};

export type SignInMethods = { oidc?: OidcMethod; password: boolean; setup: boolean };

export type SetupChoices = { workspaces: string[] | null };

export type ConnectionList = { connections: Connection[] | null; redirect_url: string };

export type CredentialList = { credentials: Credential[] | null };

export type SessionInfo = {
  account?: Account;
  course?: string;
  email?: string;
  expires_at?: string;
  name?: string;
  role: 'owner' | 'admin' | 'learner' | 'anonymous';
  site?: string;
  user: string;
  workspace: string;
  workspaces: Membership[] | null;
};

export type SessionList = { sessions: AccountSession[] | null };

export type APIKeyRequest = { expires_in_days?: number; name: string; role?: 'owner' | 'admin' | 'learner' };

export type CreatedAPIKey = {
  created_at: string;
  creator: string;
  creator_email?: string;
  expires_at?: string;
  hint: string;
  id: string;
  key: string;
  last_used_at?: string;
  name: string;
  role: 'owner' | 'admin' | 'learner';
};

export type AssistantForm = {
  attachments?: Attachment[] | null;
  delegates?: string[] | null;
  greeting?: string;
  instructions?: string;
  language?: string;
  models?: AssistantModel[] | null;
  name: string;
  prompts?: AssistantPrompts;
  roles?: string[] | null;
  title?: string;
  voices?: AssistantVoice[] | null;
};

export type ConnectionDraft = {
  headers?: Record<string, string>;
  id?: string;
  name?: string;
  oauth: ConnectionDraftOAuthStruct;
  transport?: 'http' | 'sse';
  url: string;
};

export type ConnectionStartBody = { url: string };

export type ConnectorTestForm = {
  connector_id?: string;
  headers?: ConnectorHeader[] | null;
  name?: string;
  oauth?: ConnectorOAuth;
  transport?: string;
  url?: string;
};

export type ConnectorTest = {
  cause?: string;
  message?: string;
  oauth?: boolean;
  ok: boolean;
  tools: ConnectorTool[] | null;
};

export type ConnectorForm = {
  allow_anonymous?: boolean;
  description?: string;
  enabled?: boolean | null;
  headers?: ConnectorHeader[] | null;
  name: string;
  oauth?: ConnectorOAuth;
  require_approval?: boolean | null;
  skip_approval?: string[] | null;
  timeout_seconds?: number;
  title?: string;
  tools?: string[] | null;
  transport?: string;
  url?: string;
};

export type ToolReview = { tools: ToolVersion[] | null };

export type InvitationRequest = { email: string; role?: 'owner' | 'admin' | 'learner' };

export type CreatedInvitation = {
  code: string;
  created_at: string;
  email: string;
  expires_at: string;
  id: string;
  role: 'owner' | 'admin' | 'learner';
  url: string;
};

export type PlatformSettings = {
  assistant: string;
  auth_url: string;
  client_id?: string;
  deployment_ids?: string[] | null;
  enabled: boolean;
  issuer: string;
  jwks_url: string;
  origins: string[] | null;
  title: string;
  trust_email?: boolean;
};

export type PythonTestForm = { arguments_json?: string; code: string };

export type PythonTest = {
  code?: string;
  description?: string;
  error?: PythonFailure;
  name?: string;
  printed?: string;
  result?: string;
  schema_json?: string;
  took_ms: number;
};

export type PythonToolForm = {
  attachments?: PythonAttachment[] | null;
  code?: string;
  enabled?: boolean | null;
  require_approval?: boolean | null;
  version?: number;
};

export type PythonRestore = { version: number };

export type SigningRegeneration = { overlap_seconds?: number };

export type SiteSettings = {
  anonymous?: AnonymousCaps;
  assistants: string[] | null;
  enabled: boolean;
  jwks_url?: string;
  origins: string[] | null;
  title: string;
  trust_email?: boolean;
};

export type SiteToken = { expires_at: string; expires_in: number; learner: Learner; token: string };

export type Acceptance = { code: string; existing?: boolean; name?: string; password: string };

export type SessionToken = {
  expires_at: string;
  role: 'owner' | 'admin' | 'learner';
  token: string;
  workspace: string;
};

export type SetupRequest = {
  code: string;
  email: string;
  name?: string;
  password: string;
  title?: string;
  workspace: string;
};

export type PasswordSignIn = { email: string; password: string; workspace?: string };

export type NewCredential = { hosts?: string[] | null; name: string; shared?: boolean; value: string };

export type Credential = {
  created_at: string;
  hosts: string[] | null;
  id: string;
  name: string;
  owner: string;
  rotated_at: string;
  shared: boolean;
  used_by: string[] | null;
};

export type CredentialRotationBody = { hosts?: string[] | null; value: string };

export type MCPSecretRequest = { expires_in_days?: number; name: string };

export type CreatedMCPSecret = {
  created_at: string;
  creator: string;
  creator_email?: string;
  expires_at?: string;
  hint: string;
  id: string;
  last_used_at?: string;
  name: string;
  secret: string;
  url: string;
};

export type PasswordChange = { current_password: string; new_password: string };

export type WorkspaceChoice = { workspace: string };

export type WorkspaceRequest = { name: string; title?: string };

export type Caps = { learner?: Cap; site?: Cap; workspace?: Cap };

export type SiteCaps = { learner?: Cap; site?: Cap };

export type ConnectorSwitch = { enabled: boolean };

export type MemberRoleRequestBody = { role: 'owner' | 'admin' | 'learner' };

export type Member = {
  email: string;
  id: string;
  joined_at: string;
  name: string;
  role: 'owner' | 'admin' | 'learner';
};

export type WorkspaceTitle = { title: string };

export type WorkspaceInfo = { declared: boolean; name: string; title: string };

export type CredentialHostsBody = { hosts: string[] | null };

export type APIKey = {
  created_at: string;
  creator: string;
  creator_email?: string;
  expires_at?: string;
  hint: string;
  id: string;
  last_used_at?: string;
  name: string;
  role: 'owner' | 'admin' | 'learner';
};

export type PendingCard = {
  activity_id?: string;
  arguments: unknown;
  arguments_json: string;
  call_id?: string;
  can_grant: boolean;
  connector: string;
  created_at: string;
  decision?: string;
  description?: string;
  expires_at: string;
  extensions_left: number;
  history?: Entry[] | null;
  id: string;
  kind?: 'question' | 'secret';
  question?: Question;
  reason?: string;
  requester?: string;
  result?: string;
  revision: number;
  run: 'not_run' | 'running' | 'succeeded' | 'failed' | 'unknown';
  state: 'pending' | 'approved' | 'denied' | 'expired' | 'cancelled';
  step_id?: string;
  thread_id?: string;
  tool: string;
  user: string;
  values?: unknown;
  window_ms: number;
};

export type Attachment = {
  connector?: string;
  connector_id: string;
  enabled?: boolean | null;
  problem?: string;
  roles?: string[] | null;
  tools?: string[] | null;
};

export type AssistantModel = { context_tokens?: number; max_output_tokens?: number; name?: string; provider: string };

export type AssistantPrompts = { reminder?: string; request?: string };

export type AssistantVoice = { model?: string; options?: Record<string, string>; provider: string; voice?: string };

export type LogEntry = {
  action: string;
  arguments_json: string;
  assistant: string;
  at: string;
  connector: string;
  decision: string;
  email: string;
  id: string;
  kind: 'tool' | 'change';
  outcome: string;
  outside_agent?: string;
  result: string;
  target: string;
  tool: string;
  user: string;
};

export type LiveCall = {
  assistant: string;
  email?: string;
  id: string;
  movable?: boolean;
  muted: boolean;
  provider: string;
  started_at: string;
  state: string;
  thread_id?: string;
  transport?: 'webrtc' | 'websocket';
  user: string;
  video: boolean;
};

export type CapUse = { calls: number; minutes: number; tokens: number };

export type SiteCapStatus = { allowed: Caps; chosen: Caps; effective: Caps; id: string; title: string; used: CapUse };

export type ToolCounts = { allowed: number; changed: number; listed: number; new: number };

export type ConnectorHeader = { keep?: boolean; name: string; value?: string };

export type ConnectorHealth = {
  cause?: string;
  message?: string;
  state: 'up' | 'connecting' | 'down' | 'off' | 'shadowed';
};

export type ConnectorOAuth = {
  client_id?: string;
  client_secret?: string;
  keep_client_secret?: boolean;
  mode?: string;
  scopes?: string[] | null;
};

export type ConnectorTool = {
  allowed: boolean;
  description: string;
  digest: string;
  name: string;
  needs_approval: boolean;
  previous?: ToolText;
  review: 'reviewed' | 'new' | 'changed';
  schema_json: string;
  unsupported: ToolRefusal[] | null;
};

export type ConnectorUse = { enabled: boolean; id: string; name: string; title: string; tools: string[] | null };

export type Invitation = {
  created_at: string;
  email: string;
  expires_at: string;
  id: string;
  role: 'owner' | 'admin' | 'learner';
};

export type Holding = { email?: string; name?: string; records: Record<string, number>; role?: string; user: string };

export type ToolAddresses = { canvas_config_url: string; jwks_url: string; launch_url: string; login_url: string };

export type MCPSecret = {
  created_at: string;
  creator: string;
  creator_email?: string;
  expires_at?: string;
  hint: string;
  id: string;
  last_used_at?: string;
  name: string;
};

export type ModelProvider = { default_model?: string; label: string; name: string; reason?: string; usable: boolean };

export type VoiceProvider = {
  default_model?: string;
  default_voice?: string;
  label: string;
  name: string;
  needs_model: boolean;
  options: VoiceOption[] | null;
  reason?: string;
  usable: boolean;
  video: boolean;
};

export type PythonAttachment = { assistant_id: string; roles?: string[] | null };

export type PythonVersion = {
  code?: string;
  created_at: string;
  created_by: string;
  description: string;
  schema_json: string;
  version: number;
};

export type AnonymousCaps = {
  call_seconds?: number;
  calls?: number;
  enabled?: boolean;
  messages_per_day?: number;
  messages_per_visitor?: number;
  visitors_per_address?: number;
  visitors_per_hour?: number;
};

export type CallSummary = {
  assistant: string;
  email?: string;
  failovers: number;
  first_sound_ms?: number;
  frames_concealed: number;
  frames_dropped: number;
  frames_received: number;
  id: string;
  length_ms: number;
  marks_left_out: number;
  provider?: string;
  reason?: string;
  setup_ms?: number;
  started_at: string;
  trace_id?: string;
  transport?: string;
  user: string;
};

export type CallMark = {
  end_ms?: number;
  frames?: number;
  kind: 'transport' | 'provider' | 'failure' | 'loss' | 'turn' | 'approval' | 'question' | 'secret' | 'tool';
  name?: string;
  outcome?: string;
  start_ms: number;
};

export type DayUsage = {
  conversations: number;
  day: string;
  input_tokens: number;
  minutes: number;
  name: string;
  output_tokens: number;
};

export type OidcMethod = { label: string; url: string };

export type Connection = {
  connected: boolean;
  host: string;
  id: string;
  name: string;
  needs_access: boolean;
  shared: boolean;
};

export type Account = {
  email: string;
  has_oidc: boolean;
  has_password: boolean;
  id: string;
  name: string;
  operator: boolean;
};

export type Membership = { name: string; role: 'owner' | 'admin' | 'learner'; title: string };

export type AccountSession = {
  created_at: string;
  current: boolean;
  expires_at: string;
  id: string;
  last_used_at: string;
};

export type ConnectionDraftOAuthStruct = {
  client_id?: string;
  client_secret?: string;
  mode: 'shared' | 'learner';
  scopes?: string[] | null;
};

export type ToolVersion = { digest: string; name: string };

export type PythonFailure = { line?: number; message: string };

export type Learner = {
  course?: string;
  email?: string;
  name?: string;
  role: 'owner' | 'admin' | 'learner' | 'anonymous';
  site?: string;
  user: string;
  workspace: string;
};

export type Cap = {
  call_seconds?: number;
  calls?: number;
  daily_minutes?: number;
  daily_tokens?: number;
  idle_seconds?: number;
};

export type Entry = { action: string; actor?: string; at: string; late?: boolean };

export type Question = { credential?: string; host?: string; message: string; schema?: unknown };

export type ToolText = { description: string; schema_json: string };

export type ToolRefusal = { label: string; provider: string; reason: string };

export type VoiceOption = { choices?: string[] | null; default?: string; help: string; name: string };
