"""What all pages and API views share: permissions, errors, paging, template tags and charts."""
