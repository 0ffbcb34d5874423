//! Incidents, metrics, spans, audit lines and notifications.
