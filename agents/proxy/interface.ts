export interface ProxySettings {
  /** Certificates in PEM that commands are to trust, besides the system's. */
  authorities: string[];
}
