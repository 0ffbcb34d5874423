provider "google" {
  project      = "lab"
  access_token = "fake"
}

variable "machine_type" { default = "e2-small" } # updated in place
variable "preemptible" { default = false }       # forces a replacement
variable "delete_timeout" { default = "30m" }

resource "google_container_node_pool" "p" {
  name_prefix = "web-"
  cluster     = "c1"
  location    = "us-central1-a"
  node_count  = 1

  node_config {
    machine_type = var.machine_type
    preemptible  = var.preemptible
    labels       = { team = "a" } # a perpetual diff when the server drops it
  }

  timeouts { delete = var.delete_timeout }
  lifecycle { create_before_destroy = true }
}
