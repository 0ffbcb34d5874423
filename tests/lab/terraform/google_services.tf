provider "google" {
  project                         = "lab"
  region                          = "us-central1"
  access_token                    = "fake"
  add_terraform_attribution_label = false
}

# The server never stores the value 1, so each resource has a perpetual diff until this changes.
variable "value" { default = "1" }

resource "google_compute_firewall" "ssh" {
  name          = "ssh"
  network       = "default"
  source_ranges = ["192.0.2.0/24"]
  description   = var.value
  allow {
    protocol = "tcp"
    ports    = ["22"]
  }
}

resource "google_sql_database_instance" "db" {
  name             = "db"
  database_version = "POSTGRES_16"
  settings {
    tier = "db-custom-1-3840"
    database_flags {
      name  = "log_temp_files"
      value = var.value
    }
  }
}

resource "google_dns_record_set" "www" {
  managed_zone = "zone"
  name         = "www.example.com."
  type         = "A"
  rrdatas      = ["192.0.2.1"]
  ttl          = var.value
}

resource "google_pubsub_topic" "events" {
  name   = "events"
  labels = { value = var.value }
}

resource "google_redis_instance" "cache" {
  name           = "cache"
  memory_size_gb = 1
  display_name   = var.value
}
